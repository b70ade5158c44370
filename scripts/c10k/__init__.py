"""The c10k command: it plans trials, starts processes and presents. The C programs measure."""
