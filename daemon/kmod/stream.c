/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The worker that turns entries into records, and the buffer in which they wait for the reader. */
#include "internal.h"

#include <linux/fs_struct.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#define PASS_INTERVAL (HZ / 20 + 1)
#define BYTES_PER_ENTRY 64
#define MAX_BUFFER_SIZE (32 << 20)
#define KEPT_FOR_MODULES 8192 /* bytes that samples leave free */
#define MEMORY_PER_RECORD 4096
#define MAX_DESCRIBED 8 /* processes whose mappings the reader is known to have */
#define NO_ROOM 0xfffffffdU

DECLARE_WAIT_QUEUE_HEAD(stream_wait);

/* Guards all of "stream", and the calls to timer.c.  Taken before any address space's lock. */
static DEFINE_MUTEX(lock);

static struct {
	char *buffer;
	size_t size, written, read;
	size_t room_for_stacks; /* they give way to samples once this much has been written */
	bool pressing, sampling;
	struct tally_status status;

	/* What the reader has been told in this pass.  The places hold their references. */
	struct place slots[TALLY_SLOTS];
	unsigned int slots_used, next_slot;
	struct tally_task task;
	struct file *program;
	struct {
		u32 tgid;
		struct mm_struct *mm; /* a reference, or NULL */
	} described[MAX_DESCRIBED];

	struct path reader_root;
	char *root; /* the same as the worker sees it, or NULL until it has looked */
	char scratch[PATH_MAX];
} stream;

static struct workqueue_struct *queue;

static void run_now(struct work_struct *work);
static void run_in_turn(struct work_struct *work);
static DECLARE_WORK(now_work, run_now);
static DECLARE_DELAYED_WORK(turn_work, run_in_turn);

/* A zeroed record, or NULL if there is no room. */
static void *add_record(enum tally_type type, size_t size, u32 slot)
{
	struct tally_header *header = (void *)(stream.buffer + stream.written);

	size = ALIGN(size, 8);
	if (stream.written + size + (type == TALLY_MODULE ? 0 : KEPT_FOR_MODULES) > stream.size)
		return NULL;
	memset(header, 0, size);
	header->type = type;
	header->size = size;
	header->slot = slot;
	stream.written += size;
	return header;
}

static const char *name_of(const struct path *path)
{
	const char *name = d_path(path, stream.scratch, sizeof(stream.scratch));

	return IS_ERR(name) ? "//toolong" : name;
}

/* The worker sees paths from the real root, and the reader may be in a chroot. */
static const char *name_for_reader(struct file *file)
{
	const char *name;
	size_t length;

	if (!stream.root)
		stream.root = kstrdup(name_of(&stream.reader_root), GFP_KERNEL);
	name = name_of(compat_file_path(file));
	length = stream.root ? strlen(stream.root) : 0;
	return length > 1 && !strncmp(name, stream.root, length) && name[length] == '/'
		       ? name + length
		       : name;
}

static bool add_mapping(const struct place *place, u32 slot)
{
	const char *name = place->file	  ? name_for_reader(place->file)
			   : place->label ? place->label
					  : "";
	struct tally_mapping *record =
		add_record(TALLY_MAPPING, sizeof(*record) + strlen(name) + 1, slot);

	if (!record)
		return false;
	record->start = place->start;
	record->end = place->end;
	record->offset = (u64)place->page_offset << PAGE_SHIFT;
	memcpy(record->path, name, strlen(name));
	if (place->file) {
		const struct inode *inode = file_inode(place->file);

		record->inode = inode->i_ino;
		record->ctime_ns = compat_ctime_ns(inode);
		record->major = MAJOR(inode->i_sb->s_dev);
		record->minor = MINOR(inode->i_sb->s_dev);
		record->generation = inode->i_generation;
	}
	return true;
}

static void put_file(struct file *file)
{
	if (file)
		fput(file);
}

/* The slot in which the reader has this place; TALLY_NO_SLOT if it is nowhere; or NO_ROOM. */
static u32 slot_for(const struct place *place)
{
	u32 slot;

	if (!place->file && !place->end)
		return TALLY_NO_SLOT;
	for (slot = 0; slot < stream.slots_used; slot++)
		if (!memcmp(&stream.slots[slot], place, sizeof(*place)))
			return slot;
	slot = stream.next_slot;
	if (!add_mapping(place, slot))
		return NO_ROOM;
	/* While we hold the file, no other can take its address. */
	if (place->file)
		get_file(place->file);
	if (slot < stream.slots_used)
		put_file(stream.slots[slot].file);
	else
		stream.slots_used++;
	stream.slots[slot] = *place;
	stream.next_slot = (slot + 1) % TALLY_SLOTS;
	return slot;
}

static bool add_task(const struct entry *entry, unsigned int cpu)
{
	struct place program = { .file = entry->program };
	struct tally_task *task = &stream.task, *record;
	u32 slot;

	if (task->header.size && task->tid == entry->tid && task->cpu == cpu &&
	    stream.program == entry->program &&
	    !memcmp(task->comm, entry->comm, sizeof(task->comm)))
		return true;
	slot = slot_for(&program);
	record = slot == NO_ROOM ? NULL : add_record(TALLY_TASK, sizeof(*record), slot);
	if (!record)
		return false;
	record->tgid = entry->tgid;
	record->tid = entry->tid;
	record->cpu = cpu;
	memcpy(record->comm, entry->comm, sizeof(record->comm));
	*task = *record;
	stream.program = entry->program;
	return true;
}

static void forget_described(unsigned int index)
{
	if (stream.described[index].mm)
		mmput(stream.described[index].mm);
	stream.described[index].mm = NULL;
}

/* Tells the reader of all the code that a stack may lead into, once in each pass. */
static bool add_mappings(const struct entry *entry)
{
	unsigned int index = entry->tgid % MAX_DESCRIBED;
	struct vm_area_struct *vma;
	struct place place;
	bool fits;

	if (!entry->mm || (stream.described[index].mm == entry->mm &&
			   stream.described[index].tgid == entry->tgid))
		return true;
	forget_described(index);
	fits = add_record(TALLY_MAPPINGS, sizeof(struct tally_header), TALLY_NO_SLOT);
	mmap_read_lock(entry->mm);
	for (vma = find_vma(entry->mm, 0); fits && vma; vma = find_vma(entry->mm, vma->vm_end)) {
		if (!(vma->vm_flags & VM_EXEC))
			continue;
		memset(&place, 0, sizeof(place));
		timer_find_place(entry->mm, vma->vm_start, &place);
		fits = add_mapping(&place, TALLY_OF_TASK);
		put_file(place.file);
	}
	memset(&place, 0, sizeof(place));
	if (HAS_ARM_HELPERS)
		timer_find_place(entry->mm, ARM_HELPERS, &place);
	mmap_read_unlock(entry->mm);
	if (!fits || (place.end && !add_mapping(&place, TALLY_OF_TASK)))
		return false;
	mmget(entry->mm);
	stream.described[index].tgid = entry->tgid;
	stream.described[index].mm = entry->mm;
	return true;
}

/* Adds all of it and leaves room for its sample, or adds none. */
static void add_stack(const struct entry *entry)
{
	const struct tally_stack *stack = entry->stack;
	const char *memory = (const char *)stack + stack->header.size;
	u32 left = entry->memory_size, size;
	struct tally_memory *piece;
	struct tally_stack *record;

	if (stream.written + stack->header.size + left + MEMORY_PER_RECORD + KEPT_FOR_MODULES >
	    stream.size)
		return;
	record = add_record(TALLY_STACK, stack->header.size, TALLY_NO_SLOT);
	memcpy((char *)record + sizeof(record->header),
	       (const char *)stack + sizeof(record->header),
	       stack->header.size - sizeof(record->header));
	for (; left; left -= size, memory += size) {
		size = min_t(u32, left, MEMORY_PER_RECORD);
		piece = add_record(TALLY_MEMORY, sizeof(*piece) + size, size);
		memcpy(piece->bytes, memory, size);
	}
}

static void add_sample(struct entry *entry, unsigned int cpu)
{
	struct tally_sample *record = NULL;
	u32 slot = NO_ROOM;

	if (entry->mm && !entry->placed) {
		mmap_read_lock(entry->mm);
		timer_find_place(entry->mm, entry->address, &entry->place);
		mmap_read_unlock(entry->mm);
	}
	if (add_task(entry, cpu))
		slot = entry->kernel ? TALLY_KERNEL : slot_for(&entry->place);
	if (slot != NO_ROOM && entry->stack && stream.written < stream.room_for_stacks &&
	    add_mappings(entry))
		add_stack(entry);
	if (entry->mm)
		mmput(entry->mm);
	if (slot != NO_ROOM)
		record = add_record(TALLY_SAMPLE, sizeof(*record), slot);
	if (record) {
		record->address = entry->address;
		record->time = entry->time;
	} else {
		stream.status.overflowed++;
	}
	put_file(entry->place.file);
	put_file(entry->program);
}

static void press(void)
{
	WRITE_ONCE(stream.pressing, true);
	wake_up_interruptible(&stream_wait);
}

static void run_now(struct work_struct *work)
{
	unsigned int i;

	mutex_lock(&lock);
	timer_take(add_sample, &stream.status);
	while (stream.slots_used)
		put_file(stream.slots[--stream.slots_used].file);
	for (i = 0; i < MAX_DESCRIBED; i++)
		forget_described(i);
	stream.next_slot = 0;
	stream.task.header.size = 0;
	if (stream.written > (timer_is_hurried() ? 0 : stream.size / 4))
		press();
	mutex_unlock(&lock);
}

static void run_in_turn(struct work_struct *work)
{
	run_now(work);
	mutex_lock(&lock);
	if (stream.sampling) {
		timer_start(); /* on CPUs that have come online */
		queue_delayed_work(queue, &turn_work, PASS_INTERVAL);
	}
	mutex_unlock(&lock);
}

void stream_hurry(void)
{
	queue_work(queue, &now_work);
}

void stream_flush(void)
{
	queue_work(queue, &now_work);
	flush_work(&now_work);
}

int stream_glance(u32 tid)
{
	struct tally_thread *record;
	int result = -ENOBUFS;

	mutex_lock(&lock);
	record = add_record(TALLY_THREAD, sizeof(*record), TALLY_NO_SLOT);
	if (record)
		result = stack_glance(tid, record) ? 0 : -ESRCH;
	mutex_unlock(&lock);
	return result;
}

void stream_set_sampling(bool on)
{
	mutex_lock(&lock);
	stream.sampling = on;
	if (on) {
		timer_start();
		queue_delayed_work(queue, &turn_work, PASS_INTERVAL);
	} else {
		timer_stop();
	}
	mutex_unlock(&lock);
	if (!on) {
		cancel_delayed_work_sync(&turn_work);
		stream_flush();
	}
}

static void add_module(const struct module *mod, unsigned long state)
{
	struct tally_module *record = add_record(TALLY_MODULE, sizeof(*record), TALLY_NO_SLOT);

	if (!record) {
		stream.status.modules_missed++;
		return;
	}
	record->time = ktime_to_ns(ktime_get());
	record->start = (unsigned long)MODULE_TEXT(mod);
	record->size = MODULE_TEXT_SIZE(mod);
	record->init_start = (unsigned long)MODULE_INIT(mod);
	record->init_size = MODULE_INIT_SIZE(mod);
	record->state = state == MODULE_STATE_COMING ? TALLY_MODULE_COMING
			: state == MODULE_STATE_LIVE ? TALLY_MODULE_LIVE
						     : TALLY_MODULE_GOING;
	snprintf(record->name, sizeof(record->name), "%s", mod->name);
}

static int note_module(struct notifier_block *block, unsigned long state, void *mod)
{
	mutex_lock(&lock);
	add_module(mod, state);
	press();
	mutex_unlock(&lock);
	return NOTIFY_DONE;
}

/*
 * Without kallsyms, /proc/modules gives no addresses.  The kernel does not export its list of
 * modules, but that of sysfs can be reached from our own entry.
 */
static void add_loaded_modules(void)
{
#ifdef CONFIG_SYSFS
	struct kset *all = THIS_MODULE->mkobj.kobj.kset;
	struct module_kobject *each;

	mutex_lock(&lock);
	spin_lock(&all->list_lock);
	list_for_each_entry(each, &all->list, kobj.entry)
		if (each->mod && each->mod->state != MODULE_STATE_GOING)
			add_module(each->mod, MODULE_STATE_COMING);
	spin_unlock(&all->list_lock);
	mutex_unlock(&lock);
#endif
}

static struct notifier_block module_notifier = { .notifier_call = note_module };

bool stream_is_pressing(void)
{
	return READ_ONCE(stream.pressing);
}

/* The size of the whole records that fit. */
static size_t fitting(size_t room)
{
	size_t end = stream.read;

	if (stream.written - stream.read <= room)
		return stream.written - stream.read;
	for (;;) {
		const struct tally_header *header = (void *)(stream.buffer + end);

		if (end + header->size - stream.read > room)
			return end - stream.read;
		end += header->size;
	}
}

ssize_t stream_read(char __user *to, size_t room)
{
	const size_t first = sizeof(stream.status);
	ssize_t result = -EFAULT;
	size_t size;

	if (mutex_lock_killable(&lock))
		return -EINTR;
	size = fitting(room - first);
	if (!copy_to_user(to, &stream.status, first) &&
	    !copy_to_user(to + first, stream.buffer + stream.read, size)) {
		result = first + size;
		stream.read += size;
	}
	if (stream.read == stream.written) {
		stream.read = stream.written = 0;
		WRITE_ONCE(stream.pressing, false);
	}
	mutex_unlock(&lock);
	return result;
}

int stream_create(const struct tally_command *config)
{
	int result = timer_create(config);

	if (result)
		return result;
	memset(&stream, 0, sizeof(stream));
	stream.status.header.type = TALLY_STATUS;
	stream.status.header.size = sizeof(stream.status);
	stream.status.version = TALLY_VERSION;
	stream.status.tick_hz = compat_has_fine_timers() ? 0 : HZ;
	stream.size = min_t(size_t, timer_capacity(), MAX_BUFFER_SIZE / BYTES_PER_ENTRY) *
			      BYTES_PER_ENTRY +
		      2 * KEPT_FOR_MODULES;
	stream.room_for_stacks = min_t(size_t, 2 * timer_stack_capacity(), MAX_BUFFER_SIZE);
	stream.size += stream.room_for_stacks;
	stream.buffer = vmalloc(stream.size);
	queue = alloc_ordered_workqueue("tally", WQ_HIGHPRI);
	result = stream.buffer && queue ? register_module_notifier(&module_notifier) : -ENOMEM;
	if (!result) {
		get_fs_root(current->fs, &stream.reader_root);
		add_loaded_modules();
		return 0;
	}
	if (queue)
		destroy_workqueue(queue);
	vfree(stream.buffer);
	timer_destroy();
	return result;
}

void stream_destroy(void)
{
	unregister_module_notifier(&module_notifier);
	stream_set_sampling(false);
	destroy_workqueue(queue);
	timer_destroy();
	path_put(&stream.reader_root);
	kfree(stream.root);
	vfree(stream.buffer);
	WRITE_ONCE(stream.pressing, false);
}
