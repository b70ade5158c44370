/*
 * A first server, whole: a thread for each client. It answers every HTTP request with one reply.
 *
 *     cc -pthread threads.c -o server && ./server 8080        curl 127.0.0.1:8080
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 64\r\n\r\n"
                            "Hello from c10k. Every server answers with these same 64 bytes.\n";

static int listen_on(const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        err(EXIT_FAILURE, "cannot listen on port %s", port);
    return listener;
}

/*
 * TCP is a stream: one read may hold half a request, or ten. A request ends with an empty line, and
 * `matched` remembers how much of that the last read ended in.
 */
static int count_requests(const char *bytes, ssize_t length, int *matched)
{
    static const char ending[] = "\r\n\r\n";
    int requests = 0;
    for (ssize_t i = 0; i < length; i++) {
        if (bytes[i] == ending[*matched])
            ++*matched;
        else
            *matched = bytes[i] == ending[0] ? 1 : 0;
        if (!ending[*matched]) {
            requests++;
            *matched = 0;
        }
    }
    return requests;
}

/* recv and send sleep until they can go on. That holds up this thread, and no other. */
static void *serve(void *argument)
{
    int client = (int)(intptr_t)argument, matched = 0;
    char bytes[4096];
    ssize_t length; /* 0 is the end of the file, and -1 an error such as a reset */
    while ((length = recv(client, bytes, sizeof bytes, 0)) > 0)
        for (int owed = count_requests(bytes, length, &matched); owed > 0; owed--)
            send(client, reply, sizeof reply - 1, 0); /* if it fails, so will the next recv */
    close(client);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(EXIT_FAILURE, "give a port");
    signal(SIGPIPE, SIG_IGN); /* or a write to a client that has gone would end the process */
    int listener = listen_on(argv[1]);
    for (;;) {
        int client = accept(listener, NULL, NULL);
        pthread_t thread;
        if (client < 0)
            usleep(10000); /* out of descriptors, most likely: wait for a client to leave */
        else if (pthread_create(&thread, NULL, serve, (void *)(intptr_t)client) == 0)
            pthread_detach(thread);
        else
            close(client);
    }
}
