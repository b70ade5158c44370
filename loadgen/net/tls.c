#include "loadgen/net/tls.h"

#include "os/clock.h"
#include "os/exit_status.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <sys/param.h>

/* OpenSSL is loaded for https:// alone: linked in, it would add half to a plain trial's memory. */
/* clang-format off */
#define FUNCTIONS(F)                                                                               \
    F(TLS_client_method) F(SSL_CTX_new) F(SSL_CTX_ctrl) F(SSL_CTX_set_options)                     \
    F(SSL_CTX_use_certificate_chain_file) F(SSL_CTX_use_PrivateKey_file)                           \
    F(SSL_CTX_check_private_key) F(SSL_CTX_set_default_passwd_cb_userdata)                         \
    F(SSL_CTX_set_cert_cb) F(SSL_CTX_get0_param) F(X509_VERIFY_PARAM_set_flags)                    \
    F(SSL_CTX_set_verify) F(SSL_CTX_load_verify_file) F(SSL_CTX_set_default_verify_paths)          \
    F(SSL_new) F(SSL_free) F(SSL_set_fd) F(SSL_ctrl) F(SSL_set1_host) F(SSL_connect) F(SSL_read)   \
    F(SSL_write) F(SSL_shutdown) F(SSL_get_error) F(SSL_get_verify_result) F(SSL_get_version)      \
    F(SSL_get_current_cipher) F(SSL_CIPHER_get_name) F(X509_verify_cert_error_string)              \
    F(ERR_get_error) F(ERR_peek_error) F(ERR_clear_error) F(ERR_reason_error_string)
#define DECLARE(name) __typeof__(name) *(name);
#define LOAD(name) loaded &= (ssl.name = dlsym(library, #name)) != NULL;
static struct { FUNCTIONS(DECLARE) } ssl;
/* clang-format on */

struct tls {
    SSL *session;
    int fd, error;
    uint64_t start_ns;
    size_t retry_bytes; /* a write that was put off must be repeated, no shorter */
    bool hello_sent, connected;
};

static SSL_CTX *context;
static char *host;
static struct tls_stats *counts;
static bool timed, has_certificate, certificate_asked, has_received;
static char last_error[160];

static const char *reason(void)
{
    unsigned long code = ssl.ERR_get_error();
    const char *text =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ssl.ERR_reason_error_string(code);
    ssl.ERR_clear_error();
    return text ? text : "no cause given";
}

static int note_certificate_request(SSL *session, void *unused)
{
    (void)session, (void)unused;
    certificate_asked = true;
    return 1; /* go on, with the certificate that we have or with none */
}

static void use_certificate(const struct options *options)
{
    const char *key_path = options->key_path ? options->key_path : options->cert_path;
    ssl.SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* so that it never prompts */
    if (!ssl.SSL_CTX_use_certificate_chain_file(context, options->cert_path))
        errx(EXIT_USAGE, "--cert cannot use %s: %s. Give a certificate in PEM.", options->cert_path,
             reason());
    if (!ssl.SSL_CTX_use_PrivateKey_file(context, key_path, SSL_FILETYPE_PEM) ||
        !ssl.SSL_CTX_check_private_key(context))
        errx(EXIT_USAGE,
             "%s has no key for the certificate (%s). Give --key a PEM file with that key, and no "
             "passphrase.",
             key_path, reason());
}

void tls_init(const struct options *options)
{
    if (context)
        return;
    void *library = dlopen("libssl.so.3", RTLD_NOW);
    bool loaded = library;
    FUNCTIONS(LOAD)
    if (!loaded || !(context = ssl.SSL_CTX_new(ssl.TLS_client_method())))
        errx(EXIT_USAGE, "https:// needs OpenSSL 3, which cannot be loaded. Install libssl3.");
    host = strdup(options->url.host);
    if (!host)
        err(EXIT_FAILURE, "cannot set up TLS");
    if (*host && host[strlen(host) - 1] == '.') /* neither SNI nor a certificate has it */
        host[strlen(host) - 1] = '\0';
    has_certificate = options->cert_path;
    signal(SIGPIPE, SIG_IGN); /* OpenSSL writes without MSG_NOSIGNAL */
    ssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS, NULL);
    ssl.SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF); /* HTTP has its own lengths */
    ssl.SSL_CTX_set_cert_cb(context, note_certificate_request, NULL);
    if (options->cert_path)
        use_certificate(options);
    if (options->insecure)
        return;
    ssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    /* As in curl, any trusted certificate ends the chain, and not only a root. */
    ssl.X509_VERIFY_PARAM_set_flags(ssl.SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    if (!options->ca_path)
        ssl.SSL_CTX_set_default_verify_paths(context);
    else if (!ssl.SSL_CTX_load_verify_file(context, options->ca_path))
        errx(EXIT_USAGE, "--ca cannot use %s: %s. Give a PEM file of certificates.",
             options->ca_path, reason());
}

void tls_count_in(struct tls_stats *stats, bool queued)
{
    counts = stats;
    timed = !queued;
}

static bool is_name(const char *text)
{
    struct in_addr unused;
    return !strchr(text, ':') && !inet_pton(AF_INET, text, &unused);
}

struct tls *tls_open(int fd)
{
    if (!context)
        return NULL;
    struct tls *tls = calloc(1, sizeof *tls);
    if (!tls || !(tls->session = ssl.SSL_new(context)) || !ssl.SSL_set_fd(tls->session, fd) ||
        !ssl.SSL_set1_host(tls->session, host))
        errx(EXIT_FAILURE, "cannot start a TLS session: %s", reason());
    tls->fd = fd;
    if (is_name(host)) /* RFC 6066: names only */
        ssl.SSL_ctrl(tls->session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                     (void *)host);
    return tls;
}

void tls_close(struct tls *tls, bool notify)
{
    if (notify && tls->connected && !tls->error)
        ssl.SSL_shutdown(tls->session);
    ssl.SSL_free(tls->session);
    ssl.ERR_clear_error();
    free(tls);
}

bool tls_lacks_certificate(void)
{
    return certificate_asked && !has_certificate;
}

const char *tls_explain_reset(void)
{
    if (!certificate_asked || has_received)
        return NULL;
    if (has_certificate)
        return "the server was sent the client certificate, and then reset; check that it trusts "
               "--cert";
    return "the server asked for a client certificate, and then reset; give --cert and --key";
}

static bool is_about_our_certificate(unsigned long code)
{
    int alert = ERR_GET_REASON(code) - SSL_AD_REASON_OFFSET;
    bool is_bad = alert >= SSL_AD_BAD_CERTIFICATE && alert <= SSL_AD_CERTIFICATE_UNKNOWN;
    return has_certificate && !ERR_SYSTEM_ERROR(code) &&
           (is_bad || alert == SSL_AD_UNKNOWN_CA || alert == SSL_AD_CERTIFICATE_REQUIRED);
}

static void explain(const struct tls *tls, bool closed)
{
    long verdict = ssl.SSL_get_verify_result(tls->session);
    unsigned long code = ssl.ERR_peek_error();
    bool is_for_another_name =
        verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
    if (ERR_GET_REASON(code) == SSL_R_CERTIFICATE_VERIFY_FAILED)
        snprintf(last_error, sizeof last_error,
                 "the certificate is not accepted (%s); %s, or --insecure",
                 ssl.X509_verify_cert_error_string(verdict),
                 is_for_another_name ? "give its name in the URL with --connect-to"
                                     : "give --ca FILE");
    else if (is_about_our_certificate(code))
        snprintf(last_error, sizeof last_error,
                 "the server refused the client certificate (%s); give --cert one that it trusts",
                 reason());
    else if (tls_lacks_certificate())
        snprintf(last_error, sizeof last_error,
                 "the server asked for a client certificate, and then ended TLS (%s); give --cert "
                 "and --key",
                 closed ? "it closed" : reason());
    else if (!ERR_SYSTEM_ERROR(code) && ERR_GET_REASON(code) > SSL_AD_REASON_OFFSET)
        snprintf(last_error, sizeof last_error, "the server ended TLS with an alert (%s)%s",
                 reason(),
                 is_name(host) ? "" : "; it was sent no name, since the URL has an address");
    else
        snprintf(last_error, sizeof last_error, "TLS failed (%s)%s",
                 closed ? "the server closed" : reason(),
                 tls->connected ? "" : "; does the server speak TLS there?");
    ssl.ERR_clear_error();
}

/* A failed call's result as a negative errno, or 0 at the end of the stream. */
static int failure(struct tls *tls, int result)
{
    int cause = errno, error = ssl.SSL_get_error(tls->session, result);
    if (error == SSL_ERROR_WANT_READ)
        return -EINPROGRESS;
    if (error == SSL_ERROR_WANT_WRITE)
        return -EAGAIN;
    bool closed = error == SSL_ERROR_ZERO_RETURN || (error == SSL_ERROR_SYSCALL && !cause);
    if (closed && tls->connected)
        return 0;
    tls->error = error == SSL_ERROR_SYSCALL && cause ? cause : EPROTO;
    explain(tls, closed);
    shutdown(tls->fd, SHUT_RD); /* makes sure of an event, which will report it */
    return -tls->error;
}

static int shake_hands(struct tls *tls)
{
    if (!tls->hello_sent) /* until then, TCP is still connecting */
        tls->start_ns = clock_now_ns();
    errno = 0;
    int result = ssl.SSL_connect(tls->session);
    if (result != 1) {
        result = failure(tls, result);
        tls->hello_sent |= result == -EINPROGRESS;
        return result;
    }
    tls->connected = true;
    if (timed)
        histogram_add(&counts->handshake_ns, clock_now_ns() - tls->start_ns);
    if (counts->handshakes++ == 0) {
        snprintf(counts->version, sizeof counts->version, "%s", ssl.SSL_get_version(tls->session));
        snprintf(counts->cipher, sizeof counts->cipher, "%s",
                 ssl.SSL_CIPHER_get_name(ssl.SSL_get_current_cipher(tls->session)));
    }
    return 0;
}

ssize_t tls_send(struct tls *tls, const char *bytes, size_t length)
{
    int result = tls->error ? -tls->error : tls->connected ? 0 : shake_hands(tls);
    if (result < 0 || length == 0)
        return result;
    length = MAX(length, tls->retry_bytes);
    size_t sent = 0;
    while (sent < length &&
           (result = ssl.SSL_write(tls->session, bytes + sent, (int)(length - sent))) > 0)
        sent += (size_t)result;
    tls->retry_bytes = length - sent;
    if (result <= 0)
        result = failure(tls, result);
    return sent ? (ssize_t)sent : result ? result : -EPIPE;
}

/* OpenSSL reads one record at a time, so with room for 16 KiB it leaves nothing hidden from epoll.
 */
ssize_t tls_recv(struct tls *tls, char *bytes, size_t length)
{
    if (tls->error || !tls->connected)
        return tls->error ? -tls->error : -EAGAIN;
    errno = 0;
    int result = ssl.SSL_read(tls->session, bytes, (int)length);
    has_received |= result > 0;
    if (result <= 0)
        result = failure(tls, result);
    return result == -EINPROGRESS ? -EAGAIN : result;
}

const char *tls_error(void)
{
    return last_error;
}

bool tls_in_handshake(const struct tls *tls)
{
    return !tls->connected;
}
