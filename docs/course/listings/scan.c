/* One thread that asks every socket in turn, and never sleeps. */
#include "server.h"

enum { MAX_CLIENTS = 1000 };

static int clients[MAX_CLIENTS], client_count;

/* Returns false when the client must be closed. */
static bool serve(int client)
{
    char bytes[4096];
    ssize_t count = recv(client, bytes, sizeof bytes, 0);
    if (count < 0 && errno == EAGAIN)
        return true; /* not now */
    if (count <= 0)
        return false; /* the end of the file, or an error */
    handle(bytes, count);
    return send(client, bytes, count, 0) == count;
}

int main(int argc, char **argv)
{
    int listener = start(argc, argv);
    set_nonblocking(listener);
    for (;;) {
        int client = accept(listener, NULL, NULL);
        if (client >= 0 && client_count < MAX_CLIENTS) {
            set_nonblocking(client);
            clients[client_count++] = client;
        }
        for (int i = client_count - 1; i >= 0; i--) {
            if (!serve(clients[i])) {
                close(clients[i]);
                clients[i] = clients[--client_count];
            }
        }
    }
}
