/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A year of a busy board, through the real store and budget, on a clock of our own.
 *
 * One CPU never rests.  Its samples fall in 30 images, at 1,500 addresses each, all by Zipf's law.
 * Threads are told apart, and a tenth of the samples are of processes that live for one flush.  The
 * firmware, and so every image, is replaced each month.  The flash has 32 MB.
 */
#include <malloc.h>
#include <math.h>
#include <sys/resource.h>

#include "daemon/service/retention.h"
#include "libutil/os/file.h"
#include "tests/support/check.h"
#include "tests/support/faults.h"
#include "tests/support/rig.h"

#define IMAGES 30
#define ADDRESSES 1500
#define BRIEF_PROCESSES 100
#define DAY_MS INT64_C(86400000)
#define MAX_DAILY_MB 10
#define MAX_SIZE (8 << 20)

static struct rig rig;
static struct image *images[IMAGES];

static double cpu_ms(void)
{
	struct rusage used;

	getrusage(RUSAGE_SELF, &used);
	return 1e3 * (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
	       1e-3 * (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
}

static void install(int firmware)
{
	char name[32];

	for (int i = 0; i < IMAGES; i++) {
		snprintf(name, sizeof(name), "/usr/bin/program%d-%d", i, firmware);
		image_put(images[i]);
		images[i] = image_find(&rig.collector.images,
				       &(struct db_image){ .kind = DB_IMAGE_FILE, .name = name });
	}
}

static void count(uint32_t pid, int image, int address, double expected)
{
	struct store *store = &rig.collector.store;
	uint32_t samples = (uint32_t)(expected + (double)check_random(1024) / 1024);
	struct db_context context = DB_NO_CONTEXT;

	context.tgid = context.tid = pid;
	context.thread = "worker";

	store_stats(store)->n[STAT_TAKEN] += samples;
	if (samples)
		store_count(store, images[image],
			    batch_tag(&store->live, (uint32_t)store_context(store, &context), 0,
				      DB_NONE),
			    hash_mix((uint64_t)address) % 50000 * 4, samples, 0);
}

static void work(uint64_t ms)
{
	static uint32_t next_pid = 1000;
	double share = (double)ms * 0.997 / (log(IMAGES) + 0.6) / (log(ADDRESSES) + 0.6);

	for (int image = 0; image < IMAGES; image++)
		for (int address = 1; address <= ADDRESSES; address++)
			count((uint32_t)image + 1, image, address,
			      0.9 * share / (image + 1) / address);
	for (int i = 0; i < BRIEF_PROCESSES; i++, next_pid++)
		for (int address = 1; address <= 10; address++)
			count(next_pid, i % IMAGES, address,
			      (double)ms * 0.0997 / BRIEF_PROCESSES / 10);
	faults.uptime_ms += (int64_t)ms;
	faults.wall_ms += (int64_t)ms;
}

static size_t count_files(const char *folder, uint64_t *bytes)
{
	int dir = open(folder, O_RDONLY);
	struct strlist names = { 0 };
	struct stat st;
	size_t found;

	file_list(dir, ".", &names);
	for (found = 0; found < names.count; found++)
		*bytes += fstatat(dir, names.items[found], &st, 0) == 0
				  ? (uint64_t)st.st_blocks * 512
				  : 0;
	strlist_free(&names);
	close(dir);
	return found;
}

static void live_a_month(int month, struct retention *retention)
{
	struct store *store = &rig.collector.store;
	uint64_t written = faults.bytes_written, most_disk = 0, ignored = 0;
	unsigned flushes = 0;
	double dump_ms = 0, daily_mb;
	struct errmsg err;

	install(month);
	for (; faults.uptime_ms < month * DAY_MS * 365 / 12; flushes++) {
		uint64_t disk = 0;

		work(retention_flash_interval_ms(store));
		dump_ms -= cpu_ms();
		rig_dump(&rig);
		dump_ms += cpu_ms();
		count_files("samples/current", &disk);
		most_disk = MAX(most_disk, disk);
		CHECK(retention_enforce(retention, store, &rig.collector.tasks,
					(struct db_pause){ 0 }, &err) >= 0);
	}
	daily_mb = (double)(faults.bytes_written - written) / 1e6 / 365 * 12;
	printf("%5d %10.0f %14.2f %9.2f %8zu %12zu %8.2f\n", month, 43800.0 / flushes, daily_mb,
	       (double)most_disk / (1 << 20), mallinfo2().uordblks >> 10,
	       count_files("/proc/self/fd", &ignored), dump_ms / flushes);
	fflush(stdout);
	CHECK(daily_mb <= MAX_DAILY_MB && most_disk <= MAX_SIZE);
}

static void a_year(void)
{
	struct retention retention = { 0 };
	struct stats stats;

	faults = (struct faults){ .active = true, .wall_ms = INT64_C(1800000000000) };
	rig_open(&rig, "thread", NULL, 384 << 10);
	rig.session.max_size = MAX_SIZE;
	for (uint32_t pid = 1; pid <= IMAGES; pid++)
		tasks_hold(&rig.collector.tasks, pid, pid);
	puts("month  flush/min  written MB/day  disk MiB  heap kB  descriptors  dump ms");
	for (int month = 1; month <= 12; month++)
		live_a_month(month, &retention);
	stats = store_totals(&rig.collector.store);
	CHECK_EQ(rig_stored(NULL), stats.n[STAT_TAKEN]);
	printf("all %.1f billion samples are in the total, and %.1f%% have expired\n",
	       (double)stats.n[STAT_TAKEN] / 1e9,
	       100.0 * (double)rig_stored(DB_EXPIRED) / (double)stats.n[STAT_TAKEN]);
	fflush(stdout);
}

int main(void)
{
	static const struct test year[] = { TEST(a_year) };

	return check_run(year, 1);
}
