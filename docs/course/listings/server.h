/*
 * What the listings share. Each is a server that sends back what it
 * gets, in capitals:
 *
 *     cc -g -pthread poll.c -o server && ./server 8080
 *     nc 127.0.0.1 8080
 */
#pragma once

#include <arpa/inet.h>
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static inline int listen_on(int port)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int yes = 1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    struct sockaddr_in address = {.sin_family = AF_INET};
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (bind(listener, (void *)&address, sizeof address) < 0)
        err(1, "bind");
    if (listen(listener, SOMAXCONN) < 0)
        err(1, "listen");
    return listener;
}

static inline int start(int argc, char **argv)
{
    if (argc != 2)
        errx(1, "give a port");
    signal(SIGPIPE, SIG_IGN);
    return listen_on((int)strtol(argv[1], NULL, 10));
}

static inline void set_nonblocking(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    fcntl(fd, F_SETFL, flags | O_NONBLOCK);
}

/* The application. */
static inline void handle(char *bytes, ssize_t count)
{
    for (ssize_t i = 0; i < count; i++)
        bytes[i] = (char)toupper((unsigned char)bytes[i]);
}
