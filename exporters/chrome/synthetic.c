// Costs without times. Each function starts where its costlier sibling ends, so that only widths mean anything.
#include "analyses/events.h"
#include "analyses/tree.h"
#include "exporters/chrome/parts.h"
#include "model/units.h"

enum { NS_PER_US = 1000 };

void draw_synthetic(struct timeline *timeline, event_id event, double min_share)
{
	struct profile *profile = timeline->profile;
	SCOPED_VEC vec_tree_node nodes = tree_build(profile, &(struct tree_options){event, .min_share = min_share});
	const char *unit = event_unit(profile, event), *name = event_name(profile, event);
	bool is_time = !strcmp(unit, "ns");
	uint64_t cost_per_us = is_time ? NS_PER_US : 1;
	while (profile->events.at[event].total.cost / cost_per_us >= LATEST_NS / NS_PER_US)
		cost_per_us *= 1000;

	struct track track = {GROUP_SYNTHETIC, .rank = event};
	const char *scale = is_time && cost_per_us == NS_PER_US ? ""
								: arena_printf(&timeline->arena, ", 1 us = %s",
									       figure_cost(cost_per_us, unit).text);
	track.name = arena_printf(&timeline->arena, "%s (synthetic layout%s%s)", name, scale,
				  profile->estimated ? ", estimated from calls" : "");
	uint64_t next_start[DEEPEST_NESTING + 1] = {0}; // in cost, by depth
	VEC_EACH(node, &nodes) {
		unsigned __int128 start = next_start[node->depth], end = start + node->inclusive.cost;
		next_start[node->depth] = (uint64_t)end;
		next_start[node->depth + 1] = (uint64_t)start;
		timeline_slice(timeline, &track, timeline_function_label(timeline, node->function),
			       ticks_of((uint64_t)(start * NS_PER_US / cost_per_us)),
			       ticks_of((uint64_t)(end * NS_PER_US / cost_per_us)));
	}
}
