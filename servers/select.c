/*
 * select, with bitmaps of our own size so that it goes past 1,024.
 *
 * The kernel remembers  nothing between calls.
 * A wake-up costs       a look at every watched descriptor, in the kernel and again here. To sleep,
 *                       the kernel joins every socket's wait queue, and leaves them all on waking.
 * It breaks             with many idle connections: each request pays for all of them.
 */
#include "servers/common/server.h"

#include <string.h>
#include <sys/select.h>

static const struct server_model model = {"One loop that hands select a bitmap of every socket."};

/* An fd_set is an array of words with a bit for each descriptor. The kernel takes any length. */
typedef unsigned long word;
enum { WORD_BITS = 8 * sizeof(word) };
#define BIT(fd) ((word)1 << (fd) % WORD_BITS)

static word *want_read, *want_write;
static int highest;

static bool is_set(const word *bitmap, int fd)
{
    return bitmap[fd / WORD_BITS] & BIT(fd);
}

static void watch(int fd, enum conn_want want)
{
    want_read[fd / WORD_BITS] &= ~BIT(fd);
    want_write[fd / WORD_BITS] &= ~BIT(fd);
    if (want == CONN_READ || want == CONN_WRITE)
        (want == CONN_READ ? want_read : want_write)[fd / WORD_BITS] |= BIT(fd);
    if (fd > highest)
        highest = fd;
    while (!is_set(want_read, highest) && !is_set(want_write, highest))
        highest--;
}

static void accept_clients(int listener)
{
    for (int fd; (fd = listener_accept(listener, SOCK_NONBLOCK)) >= 0;)
        watch(fd, conn_open(fd)->want);
}

static void serve(struct conn *conn)
{
    char input[CONN_READ_BYTES];
    if (conn->want == CONN_READ)
        conn_received(conn, input, or_errno(recv(conn->fd, input, sizeof input, 0)));
    bool room = true; /* there nearly always is, so write before asking */
    for (int i = 0; i < CONN_BUDGET && room && conn->want == CONN_WRITE; i++)
        room = conn_sent(conn, or_errno(send(conn->fd, conn->output, conn->output_bytes, 0)));

    watch(conn->fd, conn->want);
    if (conn->want == CONN_CLOSE)
        conn_close(conn);
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_allow_push();
    conn_time_waits();
    size_t words = server_descriptor_limit / WORD_BITS + 1;
    want_read = descriptors_table(words, sizeof(word));
    want_write = descriptors_table(words, sizeof(word));
    word *readable = descriptors_table(words, sizeof(word));
    word *writable = descriptors_table(words, sizeof(word));
    int listener = listener_open(SOCK_NONBLOCK);
    watch(listener, CONN_READ);
    listener_announce();

    for (;;) {
        size_t bytes = (highest / WORD_BITS + 1) * sizeof(word);
        memcpy(readable, want_read, bytes); /* select overwrites its arguments */
        memcpy(writable, want_write, bytes);
        /* The timeout is -1, or the time until a /wait ends or idle clients are looked for. */
        int ready = select(highest + 1, (fd_set *)readable, (fd_set *)writable, NULL,
                           timers_expire_for_select());
        for (int fd = 0; ready > 0; fd++) {
            if (!is_set(readable, fd) && !is_set(writable, fd))
                continue;
            ready--;
            if (fd == listener)
                accept_clients(listener);
            else
                serve(conn_of(fd));
        }
        for (struct conn *conn; (conn = conn_next_woken());) /* by a timer or a publish */
            serve(conn);
    }
}
