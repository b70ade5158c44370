/* The memory of the server's processes, and what the kernel took while the connections were open.
 */
#pragma once

#include "loadgen/monitor/busy_threads.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { MEMORY_STEPS = 4 };

/* The server's data at the start of a long window, and after each of its equal steps. */
struct memory_timeline {
    size_t count;
    uint64_t bytes[MEMORY_STEPS + 1];
};

/* Machine-wide. */
struct kernel_memory {
    int64_t fixed_bytes;       /* kernel stacks, page tables, and slabs that cannot be reclaimed */
    int64_t reclaimable_bytes; /* the other slabs: inodes and directory entries */
    int64_t inodes;
};

struct memory {
    bool known;
    uint64_t virtual_bytes, page_table_bytes;
    uint64_t rss_bytes;      /* a page that several of its processes share counts once */
    uint64_t peak_rss_bytes; /* the same, with each process at the most that it has held */
    int64_t initial_data_bytes, data_bytes; /* without program text */

    struct {
        struct kernel_memory initial;
        struct kernel_memory with_clients; /* the generator has made its sockets */
        struct kernel_memory connected;
    } kernel;
};

/* Call before the first connection, and again after the window, while all of them are open. */
void memory_begin(struct memory *memory, pid_t pid);
void memory_end(struct memory *memory, pid_t pid);

/* A reading for `kernel`. Take it before any walk through /proc, which makes the kernel allocate.
 */
struct kernel_memory memory_of_kernel(void);

/* Call it often during a window, and at its end. It takes a reading when one is due. */
void memory_follow(struct memory_timeline *timeline, const struct busy_threads *busy,
                   uint64_t elapsed_ns, uint64_t window_ns);
