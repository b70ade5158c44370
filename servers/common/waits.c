#include "servers/common/waits.h"

#include "os/clock.h"
#include "os/descriptors.h"

static struct wait {
    uint64_t ends_ns;
    int fd;
} * heap; /* from 1, so that the children of a place are at twice that, and the next */
static size_t count;
static size_t *place_of; /* indexed by descriptor; 0 if it has no timer */

void waits_init(size_t descriptor_limit)
{
    heap = descriptors_table(descriptor_limit + 1, sizeof *heap);
    place_of = descriptors_table(descriptor_limit, sizeof *place_of);
}

static void put(size_t place, struct wait wait)
{
    heap[place] = wait;
    place_of[wait.fd] = place;
}

/* Moves the free place up or down until `wait` belongs there. */
static void settle(size_t place, struct wait wait)
{
    for (; place > 1 && heap[place / 2].ends_ns > wait.ends_ns; place /= 2)
        put(place, heap[place / 2]);
    for (size_t child; (child = 2 * place) <= count; place = child) {
        child += child < count && heap[child + 1].ends_ns < heap[child].ends_ns;
        if (heap[child].ends_ns >= wait.ends_ns)
            break;
        put(place, heap[child]);
    }
    put(place, wait);
}

void waits_start(int fd, uint64_t ends_ns)
{
    settle(++count, (struct wait){ends_ns, fd});
}

bool waits_has(int fd)
{
    return place_of[fd] > 0;
}

void waits_stop(int fd)
{
    size_t place = place_of[fd];
    if (!place)
        return;
    place_of[fd] = 0;
    struct wait last = heap[count--];
    if (place <= count)
        settle(place, last);
}

uint64_t waits_next_ns(void)
{
    return count ? heap[1].ends_ns : UINT64_MAX;
}

/* The clock is read once for all, so that a stream of /wait/0 cannot keep the loop here. */
int waits_next_over(void)
{
    static uint64_t now_ns;
    if (count && !now_ns)
        now_ns = clock_now_ns();
    if (waits_next_ns() >= now_ns) {
        now_ns = 0;
        return -1;
    }
    int fd = heap[1].fd;
    waits_stop(fd);
    return fd;
}
