/*
 * libuv, the loop under Node.js: the library also does the reads and writes, and reports results.
 *
 * The kernel remembers  every watched socket: underneath is level-triggered epoll.
 * A wake-up costs       what epoll's does. It looks like completion I/O, and on Windows it is.
 * It breaks             when a callback blocks.
 */
#include "servers/common/server.h"

#include <uv.h>

static const struct server_model model = {"Stream callbacks from libuv, the loop under Node.js."};

static uv_stream_t **streams; /* these two are indexed by descriptor */
static uv_timer_t *timers;

static void proceed(uv_stream_t *stream);

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)handle, (void)suggested;
    static char input[CONN_READ_BYTES]; /* one will do: each read is reported before the next */
    *buffer = uv_buf_init(input, sizeof input);
}

static void received(uv_stream_t *stream, ssize_t result, const uv_buf_t *buffer)
{
    if (result != 0) { /* in libuv 0 is EAGAIN, and the end of the file is a negative code */
        conn_received(stream->data, buffer->base, result == UV_EOF ? 0 : result);
        proceed(stream);
    }
}

static void sent(uv_write_t *request, int error)
{
    uv_stream_t *stream = request->handle;
    struct conn *conn = stream->data;
    free(request);
    conn_sent(conn, error ? error : (ssize_t)conn->output_bytes);
    proceed(stream);
}

static void closed(uv_handle_t *handle)
{
    free(handle);
}

static void proceed(uv_stream_t *stream)
{
    struct conn *conn = stream->data;
    bool room = true; /* there nearly always is, so write before queueing */
    for (int i = 0; i < CONN_BUDGET && room && conn->want == CONN_WRITE; i++) {
        uv_buf_t output = uv_buf_init((char *)conn->output, conn->output_bytes);
        room = conn_sent(conn, uv_try_write(stream, &output, 1));
    }
    if (conn->want == CONN_WRITE) {
        uv_read_stop(stream); /* back-pressure: libuv would go on reading for ever */
        uv_buf_t output = uv_buf_init((char *)conn->output, conn->output_bytes);
        uv_write_t *request = malloc(sizeof *request);
        if (request && uv_write(request, stream, &output, 1, sent) == 0)
            return;
        free(request);
    } else if (conn->want == CONN_WAIT) {
        uv_read_stop(stream);
        return;
    } else if (conn->want == CONN_READ) {
        /* This does nothing if it is reading already, and fails once a read has. */
        if (uv_read_start(stream, lend_buffer, received) != UV_ENOTCONN)
            return;
    }
    conn_forget(conn);
    uv_close((uv_handle_t *)stream, closed);
}

static void accept_client(uv_stream_t *listener, int error)
{
    if (error)
        return;
    uv_tcp_t *client = malloc(sizeof *client);
    uv_os_fd_t fd;
    if (!client || uv_tcp_init(listener->loop, client) ||
        uv_accept(listener, (uv_stream_t *)client) || uv_fileno((uv_handle_t *)client, &fd))
        errx(EXIT_FAILURE, "libuv cannot take the client that it has just accepted");
    if (fd >= server_descriptor_limit) { /* the limit was raised from outside */
        counters_add(COUNT_REFUSED, 1);
        uv_close((uv_handle_t *)client, closed);
        return;
    }
    client->data = conn_open(fd);
    proceed(streams[fd] = (uv_stream_t *)client);
}

static void serve_woken(uv_prepare_t *before_wait)
{
    (void)before_wait;
    for (struct conn *conn; (conn = conn_next_woken());) /* by a publish */
        proceed(streams[conn->fd]);
}

static void waited(uv_timer_t *timer)
{
    conn_resume(conn_of((int)(timer - timers)));
    proceed(streams[timer - timers]);
}

static void start_timer(int fd, uint64_t ends_ns)
{
    if (!timers[fd].loop)
        uv_timer_init(uv_default_loop(), &timers[fd]);
    uv_update_time(uv_default_loop()); /* which it cuts to whole milliseconds, so one is added */
    uv_timer_start(&timers[fd], waited, (uint64_t)clock_ms_until(ends_ns) + 1, 0);
}

static void stop_timer(int fd)
{
    uv_timer_stop(&timers[fd]);
}

static void sweep(uv_timer_t *timer)
{
    (void)timer;
    timers_sweep();
}

int main(int argc, char **argv)
{
    server_start(argc, argv, &model);
    conn_allow_push();
    streams = descriptors_table(server_descriptor_limit, sizeof(uv_stream_t *));
    timers = descriptors_table(server_descriptor_limit, sizeof *timers);
    conn_time_waits_with(start_timer, stop_timer);
    uv_loop_t *loop = uv_default_loop();
    uv_tcp_t listener;
    if (!loop || uv_tcp_init(loop, &listener) ||
        uv_tcp_open(&listener, listener_open(SOCK_NONBLOCK)) ||
        uv_listen((uv_stream_t *)&listener, INT_MAX, accept_client))
        errx(EXIT_FAILURE, "libuv cannot take over the listener");
    uv_prepare_t before_wait;
    uv_prepare_init(loop, &before_wait);
    uv_prepare_start(&before_wait, serve_woken);
    uv_timer_t timer;
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, sweep, 0, timers_interval_ms()); /* repeats, unless that is 0 */
    listener_announce();

    return uv_run(loop, UV_RUN_DEFAULT);
}
