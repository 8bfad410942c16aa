/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/frames.h"

#include "report/base/memory.h"

static bool is_of_script(const struct location *at)
{
	return at->image->recorded.kind == DB_IMAGE_SCRIPT;
}

bool frames_have_scripts(const struct profile *p)
{
	for (uint32_t i = 0; i < profile_location_count(p); i++)
		if (is_of_script(profile_location(p, i)))
			return true;
	return false;
}

struct location *frames_innermost_script(const struct profile *p, const struct sample *sample)
{
	struct location *at = sample->at;

	for (uint32_t n = sample->caller; !is_of_script(at); n = p->frames.nodes[n].parent) {
		if (!n || !p->frames.nodes[n].parent)
			return NULL;
		at = profile_location(p, p->frames.nodes[n].label);
	}
	return at;
}

/* Replaces the tree of frames.  Returns, for each old node, the nearest that has been kept. */
static uint32_t *keep_one_kind(struct profile *p, bool of_scripts)
{
	struct stack_tree old = p->frames;
	uint32_t *kept = memory_zeroed(old.last + 1, sizeof(*kept));

	p->frames = (struct stack_tree){ 0 };
	for (uint32_t n = 1; n <= old.last; n++) {
		struct stack_node node = old.nodes[n];

		kept[n] = kept[node.parent];
		if (!node.parent || is_of_script(profile_location(p, node.label)) == of_scripts)
			kept[n] = stack_tree_child(&p->frames, kept[n], node.label);
		memory_need(kept[n]);
	}
	stack_tree_free(&old);
	return kept;
}

static struct location *add_no_script(struct profile *p)
{
	const char *name = memory_intern(FRAMES_NO_SCRIPT);
	struct image *image = profile_image(
		p, &(struct db_image){ .name = name, .symbols = "", .version = "", .sections = "" },
		name, NULL);
	struct location *at = profile_location(p, profile_add_location(p, image, 0));

	at->symbol = image_inlined(image, name, (struct source_line){ 0 }, 0);
	return at;
}

static void charge_to_scripts(struct profile *p)
{
	struct location *no_script = add_no_script(p);
	uint32_t whole = stack_tree_child(&p->frames, 0, DB_STACK_WHOLE);

	memory_need(whole);
	for (struct sample *s = p->samples; s < p->samples + p->sample_count; s++) {
		struct stack_node innermost = p->frames.nodes[s->caller ? s->caller : whole];
		struct context context = *s->context;

		s->at = innermost.parent ? profile_location(p, innermost.label) : no_script;
		s->caller = innermost.parent ? innermost.parent : whole;
		context.app = p->meta.by_app ? context.app : s->at->image->name;
		s->context = profile_context(context);
	}
}

void frames_choose(struct profile *p, enum frames_view view)
{
	uint32_t *kept;

	if (view == FRAMES_MIXED)
		return;
	kept = keep_one_kind(p, view == FRAMES_SCRIPT);
	for (size_t i = 0; i < p->sample_count; i++)
		p->samples[i].caller = kept[p->samples[i].caller];
	free(kept);
	if (view == FRAMES_SCRIPT)
		charge_to_scripts(p);
	profile_fold(p);
}
