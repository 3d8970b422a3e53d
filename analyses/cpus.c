#include "analyses/cpus.h"

#include "analyses/top.h"
#include "model/base/sort.h"
#include "model/units.h"

enum { HEAT_BINS = 60 };

static const enum key top_keys[] = {KEY_PROCESS, KEY_MODULE, KEY_FUNCTION};

// Of one processor, or of several added up.
struct load {
	uint64_t sampled; // the event's cost there, idle samples included
	uint64_t samples, idle, user, kernel, interrupt, switches, migrations;
	uint32_t cpus;
	const char *name; // of a group
};

struct breakdown {
	struct profile *profile;
	event_id event;
	bool utilisation;
	vec_u32 cpus;
	struct load *loads; // by CPU number
	struct report *report;
};

static uint64_t busy_of(const struct load *load)
{
	return load->user + load->kernel + load->interrupt;
}

static void add_samples(struct breakdown *b)
{
	VEC_EACH(sample, &b->profile->samples.rows) {
		if (sample->event != b->event)
			continue;
		struct load *load = &b->loads[MIN(sample->cpu, LIMIT_CPUS)];
		uint64_t *sum = sample->flags & SAMPLE_IDLE        ? &load->idle
				: sample->flags & SAMPLE_INTERRUPT ? &load->interrupt
				: sample->flags & SAMPLE_KERNEL    ? &load->kernel
								   : &load->user;
		*sum += sample->weight;
		load->sampled += sample->weight;
		load->samples += sample->count;
	}
	VEC_EACH(cpu, &b->cpus) {
		struct load *load = &b->loads[MIN(*cpu, LIMIT_CPUS)];
		load->cpus = 1;
		// Idle processors skip timer ticks, so idle samples fall short of idle time.
		if (b->utilisation)
			load->idle = b->profile->duration - MIN(b->profile->duration, busy_of(load));
	}
}

// A switch is a thread starting to run there; a migration, one that last ran elsewhere.
static void add_slices(struct breakdown *b)
{
	SCOPED_VEC vec_keyed order = {0};
	for (size_t i = 0; i < b->profile->slices.len; i++)
		vec_push(&order, (struct keyed){b->profile->slices.at[i].start, i});
	sort_keyed(order.at, order.len);
	SCOPED_FREE uint32_t *last_cpu = mem_zeroed(b->profile->threads.len, sizeof *last_cpu); // plus one
	VEC_EACH(entry, &order) {
		const struct slice *slice = &b->profile->slices.at[entry->value];
		struct load *load = &b->loads[MIN(slice->cpu, LIMIT_CPUS)];
		load->switches++;
		load->migrations += last_cpu[slice->thread] && last_cpu[slice->thread] != slice->cpu + 1U;
		last_cpu[slice->thread] = slice->cpu + 1U;
	}
}

static void add_load_columns(const struct breakdown *b, struct table *table)
{
	const char *unit = event_unit(b->profile, b->event);
	table_add_column(table, "samples", "Samples", VALUE_COUNT);
	table_add_cost_column(table, "busy", "Busy", unit);
	table_add_column(table, "busy_percent", b->utilisation ? NULL : "Share", VALUE_PERCENT);
	table_add_column(table, "utilisation_percent", "Used", VALUE_PERCENT);
	table_add_cost_column(table, "idle", "Idle", unit);
	table_add_cost_column(table, "user", "User", unit);
	table_add_cost_column(table, "kernel", "Kernel", unit);
	table_add_cost_column(table, "interrupt", "Interrupt", unit);
	table_add_column(table, "switches", "Switches", VALUE_COUNT);
	table_add_column(table, "migrations", "Migrations", VALUE_COUNT);
}

// Idle and interrupt time are unknown, not 0, in a capture that has none of them anywhere.
static void put_load(const struct breakdown *b, const struct load *load, const struct load *all, struct table *table)
{
	bool scheduled = b->profile->has & WITH_SCHEDULE;
	table_put(table, cell_if(b->profile->events.at[b->event].counts_samples, load->samples));
	table_put(table, cell_number(busy_of(load)));
	table_put(table, cell_percent(busy_of(load), busy_of(all)));
	table_put(table, cell_percent(busy_of(load), b->utilisation ? busy_of(load) + load->idle : 0));
	table_put(table, cell_if(b->utilisation || all->idle, load->idle));
	table_put(table, cell_number(load->user));
	table_put(table, cell_number(load->kernel));
	table_put(table, cell_if(all->interrupt, load->interrupt));
	table_put(table, cell_if(scheduled, load->switches));
	table_put(table, cell_if(scheduled, load->migrations));
}

static void add_load(struct load *sum, const struct load *load)
{
	sum->samples += load->samples;
	sum->idle += load->idle;
	sum->user += load->user;
	sum->kernel += load->kernel;
	sum->interrupt += load->interrupt;
	sum->switches += load->switches;
	sum->migrations += load->migrations;
	sum->cpus += load->cpus;
}

enum level { LEVEL_CORE, LEVEL_SOCKET, LEVEL_NODE, LEVEL_TYPE, LEVEL_COUNT };

// Core numbers start again in each socket.
static const char *group_name(const struct breakdown *b, enum level level, uint32_t cpu)
{
	if (cpu >= b->profile->processors.len)
		return NULL;
	struct processor p = b->profile->processors.at[cpu];
	struct arena *arena = &b->report->arena;
	if (level == LEVEL_TYPE)
		return p.type ? profile_text(b->profile, p.type) : NULL;
	uint32_t number = level == LEVEL_CORE ? p.core : level == LEVEL_SOCKET ? p.socket : p.node;
	if (number == NO_ID)
		return NULL;
	return level == LEVEL_CORE && p.socket != NO_ID ? arena_printf(arena, "%u.%u", p.socket, number)
							: arena_printf(arena, "%u", number);
}

static void add_roll_up(struct breakdown *b, enum level level, const struct load *all)
{
	static const char *const names[][3] = {{"cores", "core", "Core"},
					       {"sockets", "socket", "Socket"},
					       {"nodes", "node", "NUMA node"},
					       {"core_types", "core_type", "Core type"}};
	SCOPED(keyset_deinit) struct keyset groups = {0};
	SCOPED_VEC VEC(struct load) loads = {0};
	VEC_EACH(cpu, &b->cpus) {
		const char *name = group_name(b, level, *cpu);
		if (!name)
			continue;
		string_id key = profile_string(b->profile, name);
		uint32_t id = keyset_intern(&groups, &key, sizeof key);
		vec_extend(&loads, (size_t)id + 1);
		loads.at[id].name = name;
		add_load(&loads.at[id], &b->loads[*cpu]);
	}
	bool tells_more = loads.len > 1 && (loads.len < b->cpus.len || level == LEVEL_TYPE);
	struct table *table = report_add_table(b->report, names[level][0], tells_more ? "" : NULL);
	table_add_column(table, names[level][1], names[level][2], VALUE_TEXT);
	table_add_column(table, "cpus", "CPUs", VALUE_COUNT);
	add_load_columns(b, table);
	VEC_EACH(load, &loads) {
		table_put(table, cell_text(load->name));
		table_put(table, cell_number(load->cpus));
		put_load(b, load, all, table);
	}
}

static void add_heat_map(struct breakdown *b)
{
	static const char *const shades[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	SCOPED(activity_deinit) struct activity activity = activity_compute(b->profile, b->event, HEAT_BINS);
	if (!activity.bins || !activity.full)
		return;
	struct arena *arena = &b->report->arena;
	struct table *table = report_add_table(b->report, "activity", "");
	table_add_column(table, "cpu", "CPU", VALUE_ID);
	table_add_column(table, "step_ns", NULL, VALUE_COUNT);
	table_add_column(table, "activity",
			 arena_printf(arena, "Over time, in steps of %s; █ is %s",
				      figure_cost(activity.bin_ns, "ns").text,
				      activity.is_utilisation ? "fully busy" : "the busiest step"),
			 VALUE_SOURCE);
	for (size_t row = 0; row < activity.cpus.len; row++) {
		char *line = arena_array(arena, HEAT_BINS + 1, strlen("█")), *end = line;
		for (size_t bin = 0; bin < HEAT_BINS; bin++) {
			double share = (double)activity.costs[row * HEAT_BINS + bin] / (double)activity.full;
			end = stpcpy(end, shades[share > 0 ? (size_t)MAX(MIN(share, 1) * 8 + 0.5, 1) : 0]);
		}
		table_put(table, cell_if(activity.cpus.at[row] != NO_CPU, activity.cpus.at[row]));
		table_put(table, cell_number(activity.bin_ns));
		table_put(table, cell_text(line));
	}
}

struct top_entry {
	uint32_t cpu, kind, rank;
	const char *label;
	uint64_t cost;
};

static int by_cpu_kind_rank(const void *a, const void *b)
{
	const struct top_entry *x = a, *y = b;
	return x->cpu != y->cpu     ? COMPARE(x->cpu, y->cpu)
	       : x->kind != y->kind ? COMPARE(x->kind, y->kind)
				    : COMPARE(x->rank, y->rank);
}

// Leaves the profile with its busy samples only, folded: there are far fewer of those to group three times.
static void keep_busy_samples(struct profile *profile)
{
	size_t count = profile->samples.rows.len;
	profile_rows_changed(profile, 0);
	for (size_t i = 0; i < count; i++) {
		struct sample sample = profile->samples.rows.at[i];
		sample.time = NO_TIME;
		if (!(sample.flags & SAMPLE_IDLE))
			profile_add_sample(profile, sample);
	}
}

static void add_tops(struct breakdown *b, size_t limit)
{
	struct profile *profile = b->profile;
	keep_busy_samples(profile);
	SCOPED_VEC VEC(struct top_entry) entries = {0};
	for (uint32_t kind = 0; kind < COUNT_OF(top_keys); kind++) {
		SCOPED(hotspots_deinit)
		struct hotspots hotspots = hotspots_of(profile, KEYS_OF(KEY_CPU, top_keys[kind]), b->event, false);
		SCOPED_VEC vec_u32 order = hotspots_order(&hotspots, ORDER_SELF);
		SCOPED_FREE uint32_t *listed = mem_zeroed(LIMIT_CPUS + 1, sizeof *listed);
		VEC_EACH(row, &order) {
			struct place place = hotspots.rows.at[*row].place;
			uint32_t cpu = MIN(place.cpu, LIMIT_CPUS), rank = listed[cpu]++;
			if (limit && rank >= limit)
				continue;
			const char *label = key_label(top_keys[kind], profile, place, &b->report->arena);
			vec_push(&entries, (struct top_entry){cpu, kind, rank, label,
							      hotspot_figures(&hotspots, *row)->self.cost});
		}
	}
	vec_sort(&entries, by_cpu_kind_rank);

	struct table *table = report_add_table(b->report, "top", "");
	table_add_column(table, "cpu", "CPU", VALUE_ID);
	table_add_cost_column(table, "self", "Cost", event_unit(profile, b->event));
	table_add_column(table, "self_percent", "Of busy", VALUE_PERCENT);
	table_add_column(table, "kind", "Top", VALUE_TEXT);
	table_add_column(table, "name", "", VALUE_NAME);
	VEC_EACH(entry, &entries) {
		table_set_look(table, (struct row_look){.gap_before = !entry->kind && !entry->rank});
		table_put(table, cell_if(entry->cpu != LIMIT_CPUS, entry->cpu));
		table_put(table, cell_number(entry->cost));
		table_put(table, cell_percent(entry->cost, busy_of(&b->loads[entry->cpu])));
		table_put(table, cell_text(key_name(top_keys[entry->kind])));
		table_put(table, cell_text(entry->label));
	}
}

bool cpus_report(struct profile *profile, event_id event, size_t limit, struct report *report, struct error *err)
{
	if (!profile_require(profile, WITH_CPUS, err))
		return false;
	SCOPED_FREE struct load *loads = mem_zeroed(LIMIT_CPUS + 1, sizeof *loads); // the last is for an unknown CPU
	struct breakdown b = {profile, event, gives_utilisation(profile, event), cpus_in_use(profile, event),
			      loads,   report};
	add_samples(&b);
	add_slices(&b);
	struct load all = {0};
	uint64_t busiest = 0;
	VEC_EACH(cpu, &b.cpus) {
		add_load(&all, &loads[MIN(*cpu, LIMIT_CPUS)]);
		busiest = MAX(busiest, busy_of(&loads[MIN(*cpu, LIMIT_CPUS)]));
	}

	report_begin(report, profile, event);
	report_add_field(report, NULL, (struct column){"utilisation_percent", "Utilisation", VALUE_PERCENT},
			 cell_percent(busy_of(&all), b.utilisation ? busy_of(&all) + all.idle : 0));
	report_add_field(report, NULL,
			 (struct column){"imbalance", "Imbalance (busiest CPU over the mean)", VALUE_REAL},
			 cell_real((double)busiest * all.cpus / (double)busy_of(&all)));
	struct table *table = report_add_table(report, "rows", "");
	table_add_column(table, "cpu", "CPU", VALUE_ID);
	table_add_cost_column(table, "self", NULL, event_unit(profile, event));
	add_load_columns(&b, table);
	VEC_EACH(cpu, &b.cpus) {
		const struct load *load = &loads[MIN(*cpu, LIMIT_CPUS)];
		table_put(table, cell_if(*cpu != NO_CPU, *cpu));
		table_put(table, cell_number(load->sampled));
		put_load(&b, load, &all, table);
	}
	for (enum level level = 0; level < LEVEL_COUNT && profile->processors.len; level++)
		add_roll_up(&b, level, &all);
	add_heat_map(&b);
	add_tops(&b, limit);
	if (!b.utilisation)
		report_remark(report, "Utilisation needs CPU time sampled on whole processors, as by perf record -a -e "
				      "cpu-clock, and no filter on what ran.");
	vec_free(&b.cpus);
	return true;
}
