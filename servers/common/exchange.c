#include "servers/common/exchange.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static struct exchange *spares; /* a stack, so that the next one taken is still in the cache */
static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;

struct exchange *exchange_take(void)
{
    pthread_mutex_lock(&spares_lock);
    struct exchange *exchange = spares;
    if (exchange)
        spares = exchange->next_spare;
    pthread_mutex_unlock(&spares_lock);

    if (!exchange)
        exchange = malloc(sizeof *exchange);
    if (exchange) {
        memset(exchange, 0, offsetof(struct exchange, output));
        request_parser_init(&exchange->parser);
    }
    return exchange;
}

void exchange_give_back(struct exchange *exchange)
{
    pthread_mutex_lock(&spares_lock);
    exchange->next_spare = spares;
    spares = exchange;
    pthread_mutex_unlock(&spares_lock);
}
