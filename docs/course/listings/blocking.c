/* One client at a time. */
#include "server.h"

static void serve(int client)
{
    char bytes[4096];
    ssize_t count;
    while ((count = recv(client, bytes, sizeof bytes, 0)) > 0) {
        handle(bytes, count);
        send(client, bytes, count, 0);
    }
    close(client);
}

int main(int argc, char **argv)
{
    int listener = start(argc, argv);
    for (;;) {
        int client = accept(listener, NULL, NULL);
        serve(client);
    }
}
