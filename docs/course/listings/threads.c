/* A thread for each client. */
#include "server.h"

#include <pthread.h>

static void *serve(void *argument)
{
    int client = (int)(long)argument;
    char bytes[4096];
    ssize_t count;
    while ((count = recv(client, bytes, sizeof bytes, 0)) > 0) {
        handle(bytes, count);
        send(client, bytes, count, 0);
    }
    close(client);
    return NULL;
}

int main(int argc, char **argv)
{
    int listener = start(argc, argv);
    for (;;) {
        long client = accept(listener, NULL, NULL);
        pthread_t thread;
        if (pthread_create(&thread, NULL, serve, (void *)client) == 0)
            pthread_detach(thread);
    }
}
