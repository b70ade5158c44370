"""The replay: a scene that is recorded call by call, on the real kernel."""
