/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The clocks, as 64-bit numbers. */
#ifndef TALLY_LIBUTIL_OS_CLOCK_H
#define TALLY_LIBUTIL_OS_CLOCK_H

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SEC UINT64_C(1000000000)

static inline int64_t clock_timespec_ns(struct timespec ts)
{
	return (int64_t)((uint64_t)ts.tv_sec * NS_PER_SEC + (uint64_t)ts.tv_nsec);
}

static inline uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec ts = { 0 };

	clock_gettime(clock, &ts);
	return (uint64_t)clock_timespec_ns(ts);
}

/* The monotonic clock, by which the collector orders events. */
static inline uint64_t clock_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

static inline uint64_t clock_ms(void)
{
	return clock_ns() / NS_PER_MS;
}

/* The same, but that it goes on while the machine sleeps where the kernel can tell (2.6.39). */
static inline uint64_t clock_uptime_ms(void)
{
	uint64_t ns = clock_read_ns(CLOCK_BOOTTIME);

	return (ns ? ns : clock_ns()) / NS_PER_MS;
}

/* Where the kernel's or the C library's time_t has 32 bits, it turns negative in 2038. */
static inline uint64_t clock_wall_ms(void)
{
	uint64_t ns = clock_read_ns(CLOCK_REALTIME);

	return ((int64_t)ns < 0 ? ns + ((uint64_t)NS_PER_SEC << 32) : ns) / NS_PER_MS;
}

static inline void clock_sleep_ms(unsigned ms)
{
	struct timespec ts = { .tv_sec = ms / 1000, .tv_nsec = (long)(ms % 1000) * 1000000 };

	nanosleep(&ts, NULL);
}

#endif
