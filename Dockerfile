# For macOS and Windows. docs/teaching.md says how to run it, and that it has not been tried.
FROM debian:12
COPY . /c10k
WORKDIR /c10k
RUN scripts/setup
ENV PATH=/c10k/build:$PATH LANG=C.UTF-8
