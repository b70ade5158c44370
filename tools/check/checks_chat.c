/* The final project: each line that a client sends goes to every client, the sender too. */
#include "tools/check/check.h"

#include "os/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_LINE_BYTES = 1024, BLOCK_LINES = 32, BLOCK_BYTES = BLOCK_LINES * MAX_LINE_BYTES };

static bool read_line(struct peer *peer, char line[static MAX_LINE_BYTES + 1])
{
    size_t length = 0;
    for (size_t taken; length == 0 || line[length - 1] != '\n'; length++) {
        const char *byte = peer_read(peer, 1, &taken);
        if (!byte)
            return false;
        if (length == MAX_LINE_BYTES)
            return peer_fail(peer, "a line came that is longer than any that was sent");
        line[length] = *byte;
    }
    line[length] = '\0';
    return true;
}

/* It passes over what others have said before. */
static bool hears(struct peer *peer, const char *wanted)
{
    char line[MAX_LINE_BYTES + 1];
    while (read_line(peer, line))
        if (strcmp(line, wanted) == 0)
            return true;
    return false;
}

static const char *fresh_line(void)
{
    static unsigned said;
    char *line = peer_allocate(32);
    snprintf(line, 32, "hello %u\n", ++said);
    return line;
}

bool chat_round_trip(struct peer *peer)
{
    const char *line = fresh_line();
    return peer_send(peer, line) && hears(peer, line);
}

/* A server accepts in order, so when the last one is heard, all are in. NULL if they are not. */
static struct peer **gather(size_t count, bool first_is_narrow)
{
    struct peer **peers = (struct peer **)peer_allocate(count * sizeof(struct peer *));
    for (size_t i = 0; i < count; i++)
        if (!(peers[i] = i == 0 && first_is_narrow ? peer_open_narrow() : peer_open()))
            return NULL;
    const char *line = fresh_line();
    if (!peer_send(peers[count - 1], line))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (!peer_expect_bytes(peers[i], line, strlen(line))) {
            peer_explain("client %zu of %zu, when the last spoke", i + 1, count);
            return NULL;
        }
    }
    return peers;
}

static bool all_hear(struct peer **peers, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++)
        if (!peer_expect_bytes(peers[i], text, strlen(text)))
            return peer_explain("client %zu of %zu", i + 1, count);
    return true;
}

static bool hello(void)
{
    struct peer *peer = peer_open();
    return peer_echoes(peer, "hello\n", 6) && peer_echoes(peer, "one\ntwo\n", 8);
}

static bool binary(void)
{
    static const char more[] = "\n\n ends as on Windows\r\n%s%n\n";
    char lines[256 + sizeof more];
    for (int byte = 0; byte < 256; byte++)
        lines[byte] = (char)(byte == '\n' ? ' ' : byte);
    memcpy(lines + 256, more, sizeof more);
    struct peer **peers = gather(2, false);
    return peers && peer_echoes(peers[0], lines, sizeof lines - 1) &&
           peer_expect_bytes(peers[1], lines, sizeof lines - 1);
}

/* Then the first leaves, which moves the others in many servers' lists. */
static bool broadcast(void)
{
    enum { CLIENTS = 4 };
    struct peer **peers = gather(CLIENTS, false);
    for (size_t gone = 0; peers && gone < CLIENTS; gone++) {
        for (size_t speaker = gone; speaker < CLIENTS; speaker++) {
            const char *line = fresh_line();
            if (!peer_send(peers[speaker], line) || !all_hear(peers + gone, CLIENTS - gone, line))
                return peer_explain("after %zu had left", gone);
        }
        peer_reset(peers[gone]);
    }
    return peers;
}

/* The longest line lacks only its newline. Two lines of another client show that the server has
 * had time to read that much. */
static bool whole_lines(void)
{
    struct peer **peers = gather(2, false);
    const char *half = check_repeat("unfinished ", (MAX_LINE_BYTES - 1) / 11);
    if (!peers || !peer_send(peers[0], "a whole line\n") || !peer_send(peers[0], half))
        return false;
    if (!all_hear(peers, 2, "a whole line\n"))
        return false;
    for (int i = 0; i < 2; i++) {
        const char *line = fresh_line();
        if (!peer_send(peers[1], line) || !all_hear(peers, 2, line))
            return peer_explain("while another had sent 1,023 bytes of a line");
    }
    return (peer_send(peers[0], "\n") && all_hear(peers, 2, half) && all_hear(peers, 2, "\n")) ||
           peer_explain("a line of 1,024 bytes whose newline came later");
}

static bool sender_order(void)
{
    enum { SENDERS = 4, LINES = 400 };
    struct peer **peers = gather(SENDERS, false);
    for (size_t sender = 0; peers && sender < SENDERS; sender++) {
        char *text = peer_allocate((size_t)LINES * 32), *end = text;
        for (int i = 0; i < LINES; i++)
            end += snprintf(end, 32, "%zu says number %d\n", sender, i);
        if (!peer_send(peers[sender], text))
            return false;
    }
    for (size_t reader = 0; peers && reader < SENDERS; reader++) {
        int heard[SENDERS] = {0};
        for (int i = 0; i < SENDERS * LINES; i++) {
            char line[MAX_LINE_BYTES + 1], wanted[32];
            if (!read_line(peers[reader], line))
                return peer_explain("after %d of %d lines", i, SENDERS * LINES);
            size_t sender = (size_t)(line[0] - '0') % SENDERS;
            snprintf(wanted, sizeof wanted, "%zu says number %d\n", sender, heard[sender]++);
            if (strcmp(line, wanted) != 0)
                return peer_fail(peers[reader], "\"%.*s\" came in place of \"%.*s\"",
                                 (int)MIN(strcspn(line, "\n"), 40), line, (int)strlen(wanted) - 1,
                                 wanted);
        }
    }
    return peers;
}

/* Lines of the greatest length, each with a number of its own. */
static const char *block_at(size_t number)
{
    static char block[BLOCK_BYTES + 1];
    for (size_t i = 0; i < BLOCK_LINES; i++)
        snprintf(block + i * MAX_LINE_BYTES, MAX_LINE_BYTES + 1, "%-*zu\n", MAX_LINE_BYTES - 1,
                 number * BLOCK_LINES + i);
    return block;
}

/* The second client talks, and hears itself, while the first does not read. */
static bool talk_past(struct peer **peers, size_t blocks)
{
    for (size_t i = 0; i < blocks; i++)
        if (!peer_echoes(peers[1], block_at(i), BLOCK_BYTES))
            return peer_explain("a client that talks, when another is %zu KiB behind",
                                i * BLOCK_BYTES / 1024);
    return true;
}

/* That is several times what the kernel's buffers hold for a narrow client. */
struct peer *chat_fall_behind_and_catch_up(void)
{
    enum { BLOCKS = 768 * 1024 / BLOCK_BYTES };
    struct peer **peers = gather(2, true);
    for (int round = 0; peers && round < 2; round++) {
        if (!talk_past(peers, BLOCKS))
            return NULL;
        for (size_t i = 0; i < BLOCKS; i++) {
            if (!peer_expect_bytes(peers[0], block_at(i), BLOCK_BYTES)) {
                peer_explain("a client that was 768 KiB behind, after %zu KiB",
                             i * BLOCK_BYTES / 1024);
                return NULL;
            }
        }
    }
    return peers ? peers[0] : NULL;
}

bool chat_leave_behind(void)
{
    struct peer **peers = gather(2, true);
    if (!peers || !talk_past(peers, 768 * 1024 / BLOCK_BYTES))
        return false;
    peer_reset(peers[0]);
    bool is_heard = chat_round_trip(peers[1]);
    peer_reset(peers[1]);
    return is_heard;
}

static bool catches_up(void)
{
    return chat_fall_behind_and_catch_up();
}

static bool late_client(void)
{
    enum { BLOCKS = 5 * 1024 * 1024 / BLOCK_BYTES };
    struct peer *talker = peer_open();
    for (size_t i = 0; i < BLOCKS; i++)
        if (!peer_echoes(talker, block_at(i), BLOCK_BYTES))
            return false;
    return chat_round_trip(peer_open()) || peer_explain("a client that came after 5 MiB of talk");
}

bool chat_stall_for_ever(void)
{
    enum { BLOCKS = 16 * 1024 * 1024 / BLOCK_BYTES };
    struct peer **peers = gather(2, true);
    if (!peers || !talk_past(peers, BLOCKS))
        return false;
    size_t heard = 0;
    while (heard < BLOCKS && peer_expect_bytes(peers[0], block_at(heard), BLOCK_BYTES))
        heard++;
    if (heard == BLOCKS)
        return peer_fail(peers[0], "it kept all 16 MiB for a client that had stopped reading");
    if (!peers[0]->has_ended)
        return peer_explain("the client that had stopped reading");
    peer_reset(peers[0]);
    peer_reset(peers[1]);
    return true;
}

static bool many_clients(void)
{
    size_t count = check_settings.clients;
    struct peer **peers = gather(count, false);
    uint64_t best_ns = UINT64_MAX;
    for (int round = 0; peers && round < 3; round++) {
        const char *line = fresh_line();
        uint64_t start_ns = clock_now_ns();
        if (!peer_send(peers[0], line) || !all_hear(peers, count, line))
            return false;
        best_ns = MIN(best_ns, clock_now_ns() - start_ns);
    }
    if (peers)
        printf("# the last of %zu clients had a line after %llu us\n", count,
               (unsigned long long)(best_ns / NS_PER_US));
    return peers;
}

const struct check checks_chat[] = {
    {"hello", "a line comes back to its sender", hello, "Send each line to every client."},
    {"binary", "a line is passed on unchanged, whatever its bytes", binary,
     "It takes a line for a string, or trims it."},
    {"broadcast", "every client gets every line, also after others have left", broadcast,
     "A client is missing from its list, or stays in it after it has left."},
    {"whole-lines", "half a line waits for its other half", whole_lines,
     "It passes on what recv gave it. Keep each client's unfinished line."},
    {"sender-order", "each sender's lines come once, and in order", sender_order,
     "One recv can hold many lines, and end in the middle of one.", true},
    {"catches-up", "a client that falls 768 KiB behind gets every line", catches_up,
     "It ignores a short write, waits in one, or gives up too soon.", true},
    {"late-client", "a client that comes late is served", late_client,
     "A new client counts as being behind by all that was said before it came.", true},
    {"stalled-reader", "a client that has stopped reading is closed, and holds up nobody",
     chat_stall_for_ever, "Limit what is kept for one client, and close it beyond that.", true},
    {"many-clients", "thousands of clients each get a line", many_clients,
     "It has a ceiling on clients.", true},
    {NULL},
};
