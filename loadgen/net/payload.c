#include "loadgen/net/payload.h"

#include "loadgen/config/variables.h"
#include "os/clock.h"

#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MARK_BYTES = 12, NUMBER_BYTES = 12, LABEL_BYTES = MARK_BYTES + NUMBER_BYTES };

static struct bytes message, payload;
static char seen[100];
static size_t seen_bytes;

void payload_init(const struct options *options)
{
    const char *template = options->publish_message ? options->publish_message : PAYLOAD_PLACE;
    const char *place = strstr(template, PAYLOAD_PLACE);
    char *before = strndup(template, (size_t)(place - template));
    FILE *stream = open_memstream(&message.data, &message.length);
    if (!before || !stream)
        err(EXIT_FAILURE, "cannot build the message");
    variables_write_filled(stream, before);
    long start = ftell(stream);
    /* In capitals, so that the mark's first letter is nowhere else in it. */
    fprintf(stream, "c10k%08X%0*d", (unsigned)clock_now_ns(), NUMBER_BYTES, 0);
    fwrite(options->body.data + LABEL_BYTES, 1, options->body.length - LABEL_BYTES, stream);
    variables_write_filled(stream, place + strlen(PAYLOAD_PLACE));
    if (fclose(stream) != 0)
        err(EXIT_FAILURE, "cannot build the message");
    payload = (struct bytes){message.data + start, options->body.length};
    free(before);
}

struct bytes payload_message(void)
{
    return message;
}

/* A mask is applied by exclusive or, so the change of a digit can be applied in the same way. */
void payload_renumber(char *end, uint64_t from, uint64_t to)
{
    char *digit = end - message.length + (payload.data - message.data) + LABEL_BYTES;
    for (; from != to; from /= 10, to /= 10) {
        digit--;
        *digit = (char)((uint8_t)*digit ^ (from % 10) ^ (to % 10));
    }
}

/* An envelope may hold a payload twice, as text and as HTML, and a batch holds several. */
static void take_whole(struct payload_search *search)
{
    uint64_t number = search->number;
    search->has_probe |= number == 0;
    search->wanted += number && number == search->wanted;
    if (number == 0 || (search->first <= number && number <= search->last))
        return;
    search->has_gap |= search->last && number != search->last + 1;
    search->first = search->first ? search->first : number;
    search->last = MAX(search->last, number);
}

/* Returns how many of the bytes go on with the payload; 0 if they do not. */
static size_t match(struct payload_search *search, const char *bytes, size_t length)
{
    if (search->matched < MARK_BYTES)
        return *bytes == payload.data[search->matched];
    if (search->matched < LABEL_BYTES) {
        search->number = 10 * search->number + (uint8_t)(*bytes - '0');
        return isdigit((uint8_t)*bytes) != 0;
    }
    length = MIN(length, payload.length - search->matched);
    return memcmp(bytes, payload.data + search->matched, length) == 0 ? length : 0;
}

void payload_search(struct payload_search *search, const char *bytes, size_t length)
{
    if (search->message_bytes == 0 && length) {
        seen_bytes = MIN(length, sizeof seen);
        memcpy(seen, bytes, seen_bytes);
    }
    search->message_bytes += length;
    for (const char *end = bytes + length; bytes < end;) {
        if (search->matched == 0 && !(bytes = memchr(bytes, *payload.data, (size_t)(end - bytes))))
            return;
        size_t taken = match(search, bytes, (size_t)(end - bytes));
        bytes += taken;
        search->matched += taken;
        if (search->matched == payload.length)
            take_whole(search);
        else if (taken)
            continue;
        else
            search->has_damaged |= search->matched >= MARK_BYTES;
        search->matched = 0;
        search->number = 0;
    }
}

/* A part of one, beside a whole one, is a preview. */
enum payload_finding payload_finding(const struct payload_search *search)
{
    if (search->first)
        return PAYLOAD_FOUND;
    if (search->has_probe)
        return PAYLOAD_PROBE;
    return search->has_damaged || search->matched >= MARK_BYTES ? PAYLOAD_DAMAGED : PAYLOAD_NONE;
}

struct bytes payload_last_seen(void)
{
    return (struct bytes){seen, seen_bytes};
}
