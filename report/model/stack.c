/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/stack.h"

#include "libutil/os/path.h"
#include "report/base/memory.h"
#include "report/model/resolve.h"

static const char *name_of(const struct stack *s, const struct location *location)
{
	const char *image = location->image->name;

	if (location->image->recorded.kind == DB_IMAGE_SCRIPT && location->symbol)
		return memory_intern_printf("%s (%s)", location->symbol->name, image);
	if (location->symbol)
		return memory_intern(demangle(s->profile->compares_time
						      ? demangle_original(location->symbol->name)
						      : location->symbol->name,
					      s->demangle));
	if (*image == '[')
		return image;
	return memory_intern_printf("[%s]", *image == '/' ? path_base(image) : image);
}

static struct function *function_at(struct stack *s, const struct location *location,
				    const char *app)
{
	struct function key = { .image = location->image,
				.symbol = location->symbol,
				.app = app,
				.index = intern_count(&s->functions) };
	struct function *function = UNIQUE(&s->functions, key, name);

	if (!function->name) {
		function->name = name_of(s, location);
		function->at = memory_lasting(sizeof(*function->at));
		*function->at = (struct location){ .image = location->image,
						   .symbol = location->symbol,
						   .address = location->address };
	}
	return function;
}

const char *stack_function_file(const struct function *function)
{
	const struct image *image = function->image;

	return image->family ? image->family : memory_intern(path_base(image->name));
}

const char *stack_function_bare_name(const struct function *function)
{
	bool is_of_script = function->symbol && function->image->recorded.kind == DB_IMAGE_SCRIPT;

	return is_of_script ? memory_intern(function->symbol->name) : function->name;
}

struct sample stack_sample_of(const struct function *function, struct attribute_set *set)
{
	return (struct sample){ .at = function->at,
				.context = profile_context(
					(struct context){ .app = function->app, .set = set }) };
}

static void add_steps(struct stack *s, struct location *location, const char *app)
{
	for (; location; location = location->outer) {
		const char *its_app = app ? app : location->image->name;

		if (location->found_by != s->serial || location->function->app != its_app)
			location->function = function_at(s, location, its_app);
		location->found_by = s->serial;
		if (s->depth == s->room) {
			s->room = 2 * s->room + 64;
			s->steps = memory_check(realloc(s->steps, s->room * sizeof(*s->steps)));
		}
		s->steps[s->depth++] = (struct stack_step){ location->function, location->address,
							    location->source, location->outer };
	}
}

static void begin_expansion(struct stack *s)
{
	static unsigned serials;

	s->serial = s->serial ? s->serial : ++serials;
	s->depth = 0;
	s->expansions++;
}

void stack_expand_frame(struct stack *s, struct location *location)
{
	begin_expansion(s);
	add_steps(s, location, NULL);
	s->cut_short = false;
}

void stack_expand(struct stack *s, const struct sample *sample)
{
	const char *app = s->by_app && s->profile->meta.by_app ? sample->context->app : NULL;
	const struct profile *p =
		profile_is_old(s->profile, sample) ? s->profile->baseline : s->profile;
	uint32_t n = sample->caller;

	begin_expansion(s);
	add_steps(s, sample->at, s->by_app ? sample->context->app : NULL);
	for (; n && p->frames.nodes[n].parent; n = p->frames.nodes[n].parent)
		add_steps(s, profile_location(p, p->frames.nodes[n].label), app);
	s->cut_short = n && p->frames.nodes[n].label != DB_STACK_WHOLE;
}

void stack_free(struct stack *s)
{
	intern_clear(&s->functions);
	free(s->steps);
}

static int compare_sets(const void *left, const void *right)
{
	return COMPARE(((const struct sample *)left)->context->set->index,
		       ((const struct sample *)right)->context->set->index);
}

void stack_add_totals(struct profile *p)
{
	struct stack s = { .profile = p, .demangle = DEMANGLE_NONE, .by_app = true };
	size_t count = p->sample_count, known = 0;
	size_t *latest = NULL; /* for each function, the sample that has its total; or 0 */

	if (p->set_count > 1)
		array_sort(p->samples, count, sizeof(*p->samples), compare_sets);
	for (size_t i = 0; i < count; i++) {
		struct sample sample = p->samples[i];

		stack_expand(&s, &sample);
		for (const struct stack_step *step = s.steps; step < s.steps + s.depth; step++) {
			struct function *f = step->function;

			while (known <= f->index)
				*APPEND(latest, known) = 0;
			if (!latest[f->index] ||
			    p->samples[latest[f->index]].context->set != sample.context->set) {
				latest[f->index] = p->sample_count;
				*APPEND(p->samples, p->sample_count) =
					stack_sample_of(f, sample.context->set);
			}
			if (stack_is_first_visit(&s, f))
				p->samples[latest[f->index]].total += sample.count;
		}
	}
	free(latest);
	stack_free(&s);
	profile_fold(p);
}

void stack_filter(struct profile *p, const struct strlist *names)
{
	struct stack s = { .profile = p, .demangle = DEMANGLE_NONE };
	size_t kept = 0, judged = 0;
	bool *is_named = NULL;

	for (size_t i = 0; i < p->sample_count; i++) {
		bool passes = false;

		stack_expand(&s, &p->samples[i]);
		while (judged < intern_count(&s.functions)) {
			bool named = resolve_is_named_in(
				names,
				((struct function *)intern_item(&s.functions, judged))->symbol);

			*APPEND(is_named, judged) = named;
		}
		for (size_t j = 0; j < s.depth; j++)
			passes |= is_named && is_named[s.steps[j].function->index];
		if (passes)
			p->samples[kept++] = p->samples[i];
	}
	p->sample_count = kept;
	free(is_named);
	stack_free(&s);
	profile_fold(p);
}

void stack_charge_to_program(struct profile *p)
{
	for (struct sample *s = p->samples; s < p->samples + p->sample_count; s++) {
		const char *program = s->context->app;

		for (uint32_t n = s->caller;
		     s->at->image->name != program && n && p->frames.nodes[n].parent;
		     n = p->frames.nodes[n].parent)
			if (profile_location(p, p->frames.nodes[n].label)->image->name == program)
				s->at = profile_location(p, p->frames.nodes[n].label);
		s->caller = 0;
		s->context = profile_context((struct context){ s->at->image->name, s->context->set,
							       s->context->attributes,
							       s->context->interval, 0 });
	}
	profile_fold(p);
}
