/* TLS over a non-blocking socket, through OpenSSL. Every handshake is a full one. */
#pragma once

#include "loadgen/config/options.h"
#include "loadgen/stats/worker_stats.h"

struct tls;

/* Loads the library and the certificates to trust, or exits with one line. May be called again. */
void tls_init(const struct options *options);

/* Where handshakes are counted. They are timed unless `queued`: opened in batches, they wait. */
void tls_count_in(struct tls_stats *stats, bool queued);

/* NULL unless tls_init has been called. tls_close leaves the socket open. */
struct tls *tls_open(int fd);
void tls_close(struct tls *tls, bool notify);

/*
 * Like send and recv, with a negative errno. -EPROTO is a failure of TLS, which tls_error explains.
 * tls_send does the handshake first, and returns -EINPROGRESS while that waits for input.
 */
ssize_t tls_send(struct tls *tls, const char *bytes, size_t length);
ssize_t tls_recv(struct tls *tls, char *bytes, size_t length);
const char *tls_error(void);

/* A server asked for a client certificate, and none was given. */
bool tls_lacks_certificate(void);

/*
 * A reset can overtake the alert that refuses a client. These are the words for one from a server
 * that asked for a certificate and has never answered. NULL for any other server.
 */
const char *tls_explain_reset(void);

bool tls_in_handshake(const struct tls *tls);
