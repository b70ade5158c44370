/* What a client makes of a reply that is not the expected one. It is private to net/. */
#pragma once

#include "loadgen/net/client.h"
#include "loadgen/net/payload.h"

/* Both make a fault of the reply that has just been read. */
void client_report_status(struct client *client);
void client_report_body(struct client *client, enum reply_outcome outcome);

/* Keeps the first such read for --bad-reply. */
void client_keep_bad_reply(const struct transport_event *event);

/* Notes whether the replies of its route vary. If so, REPLY_CHANGED becomes REPLY_COMPLETE. */
enum reply_outcome client_judge_change(struct client *client, enum reply_outcome outcome);

/* At the end of a message that was searched. A damaged payload is a fault. */
enum payload_finding client_end_search(struct client *client, const struct payload_search *search);

/* Counts the message that was last searched as no reply and no delivery. */
void client_pass_over(void);
