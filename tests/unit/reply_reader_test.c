#include "protocol/reply_reader.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#define OK "HTTP/1.1 200 OK\r\n"

static struct reply_reader reader;

/* Reads `input` split at every byte in turn. Each time the outcome and the rest must be these. */
static void assert_reads(struct reply_rule rule, const char *input, enum reply_outcome expected,
                         const char *rest)
{
    for (size_t split = 1; split < strlen(input); split++) {
        reader = (struct reply_reader){0};
        size_t used, more = 0;
        enum reply_outcome outcome = reply_read(&reader, &rule, input, split, &used);
        if (outcome == REPLY_INCOMPLETE)
            outcome = reply_read(&reader, &rule, input + split, strlen(input) - split, &more);
        assert_int_equal(outcome, expected);
        if (rest)
            assert_string_equal(input + used + more, rest);
    }
}

static const struct reply_rule hello = {BODY_EXACT, .body = "hello", .body_bytes = 5};

TEST(every_framing_ends_at_the_right_byte)
{
    assert_reads(hello, OK "Content-Length: 5\r\n\r\nhelloHTTP", REPLY_COMPLETE, "HTTP");
    assert_true(reader.keep_alive);
    assert_reads(hello, OK "Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\nx",
                 REPLY_COMPLETE, "x");
    assert_reads(hello,
                 "HTTP/1.1 103 Hints\r\n\r\n" OK
                 "Content-Length: 5\r\nConnection: close\r\n\r\nhello",
                 REPLY_COMPLETE, "");
    assert_false(reader.keep_alive);
    assert_reads((struct reply_rule){BODY_ANY, .head_only = true},
                 OK "Content-Length: 5\r\n\r\nHTTP", REPLY_COMPLETE, "HTTP");
}

TEST(end_of_file_completes_only_a_reply_with_no_length)
{
    size_t used;
    struct reply_rule rule = hello;
    assert_reads(hello, OK "\r\nhello", REPLY_INCOMPLETE, "");
    assert_int_equal(reply_read(&reader, &rule, "", 0, &used), REPLY_COMPLETE);
    assert_reads(hello, OK "Content-Length: 5\r\n\r\nhel", REPLY_INCOMPLETE, "");
    assert_int_equal(reply_read(&reader, &rule, "", 0, &used), REPLY_INCOMPLETE);
}

TEST(a_wrong_body_is_found_at_its_byte)
{
    assert_reads(hello, OK "Content-Length: 5\r\n\r\nhelLo", REPLY_WRONG_BODY, NULL);
    assert_int_equal(reader.body_offset, 3);
    assert_reads(hello, OK "Content-Length: 4\r\n\r\nhell", REPLY_WRONG_BODY, NULL);
    assert_int_equal(reader.body_offset, 4);
    assert_reads(hello, OK "Content-Length: 6\r\n\r\nhello!", REPLY_WRONG_BODY, NULL);
    assert_int_equal(reader.body_offset, 5);
}

TEST(errors_and_garbage_are_told_apart)
{
    assert_reads(hello, "HTTP/1.1 503 Busy\r\nContent-Length: 4\r\n\r\nbusy", REPLY_COMPLETE, "");
    assert_int_equal(reader.status, 503);
    assert_reads(hello, "-ERR unknown command\r\n", REPLY_MALFORMED, NULL);
}

TEST(raw_replies_are_counted_off)
{
    struct reply_rule raw = hello;
    raw.raw = true;
    assert_reads(raw, "hellohe", REPLY_COMPLETE, "he");
    assert_reads(raw, "help!", REPLY_WRONG_BODY, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_framing_ends_at_the_right_byte),
        cmocka_unit_test(end_of_file_completes_only_a_reply_with_no_length),
        cmocka_unit_test(a_wrong_body_is_found_at_its_byte),
        cmocka_unit_test(errors_and_garbage_are_told_apart),
        cmocka_unit_test(raw_replies_are_counted_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
