// Markers get a track beside their thread's, because they do not nest with its stacks.
#include "exporters/chrome/parts.h"

static void draw_thread(struct timeline *timeline, struct rows rows)
{
	struct track track = timeline_side_track(timeline, (thread_id)rows.at->key, "markers", RANK_MARKERS);
	uint64_t open_until[DEEPEST_NESTING];
	size_t open = 0;
	for (size_t i = 0; i < rows.len; i++) {
		const struct marker *marker = &timeline->profile->markers.at[rows.at[i].value];
		uint64_t time = timeline_elapsed(timeline, marker->time);
		uint64_t start = ticks_of(time), end = ticks_of(time + MIN(marker->duration, LATEST_NS));
		while (open && open_until[open - 1] <= start)
			open--;
		bool nests = !open || (open < DEEPEST_NESTING && end <= open_until[open - 1]);
		if (nests)
			open_until[open++] = end;
		timeline_marker(timeline, &track, marker, start, end, nests ? 0 : rows.at[i].value + 1);
	}
}

void draw_markers(struct timeline *timeline)
{
	const struct marker *markers = timeline->profile->markers.at;
	SCOPED_VEC vec_keyed order = {0};
	// By thread, then by start, then the longest first.
	for (size_t i = 0; i < timeline->profile->markers.len; i++)
		vec_push(&order, (struct keyed){~markers[i].duration, i});
	sort_keyed(order.at, order.len);
	VEC_EACH(entry, &order)
		entry->key = markers[entry->value].time;
	sort_keyed(order.at, order.len);
	VEC_EACH(entry, &order)
		entry->key = markers[entry->value].thread;
	sort_keyed(order.at, order.len);
	for (struct rows rest = {order.at, order.len}; rest.len;)
		draw_thread(timeline, rows_take(&rest, 0));
}
