#pragma once

#include <winsock2.h>

#include <afunix.h>
#include <ws2tcpip.h>

#define S_ISSOCK(mode) 0
#define MSG_DONTWAIT 0 /* Windows always takes one more send into its buffer */
#define SHUT_WR SD_SEND
#define SHUT_RDWR SD_BOTH
#define SO_REUSEPORT SO_REUSEADDR /* which on Windows does share a port */
#define setsockopt(fd, level, name, value, size)                                                   \
    setsockopt(fd, level, name, (const char *)(value), size)
