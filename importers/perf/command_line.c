// A recording keeps the words of `perf record ...`, and nothing else says what was run or which CPUs were watched.
#include "importers/perf/recording.h"

enum { LONGEST_COMMAND = 4096 };

// Options that take the next word as their value, each between spaces.
static const char long_with_value[] =
	" --event --filter --pid --tid --realtime --cpu --count --output --freq --mmap-pages --mmap-flush --call-graph"
	" --cgroup --delay --uid --branch-filter --clockid --proc-map-timeout --switch-output-event --switch-max-files"
	" --vmlinux --affinity --max-size --num-thread-synthesize --control --synth --clang-path --clang-opt "
	"--pfm-events"
	" --off-cpu-thresh --setup-filter --duration --app --symfs --size-limit --add-meta-info --tracepoint-events"
	" --out-fd --stop-signal-fd --start_profiling_fd --user-buffer-size --cpu-percent --kprobe --add-counter "
	"--log ";
static const char letters_with_value[] = "ceCDFGfjkmoprtu";
static const char letters_with_joined_value[] = "ISz";

struct scope {
	bool all, some_cpus, some_tasks;
};

// Both give the number of words that the option takes up.
static size_t read_long_option(struct text word, struct scope *scope)
{
	bool joined = text_find(word, "=");
	struct text name = text_cut(&word, '=');
	scope->all |= text_is(name, "--all-cpus");
	scope->some_cpus |= text_is(name, "--cpu");
	scope->some_tasks |=
		text_is(name, "--cgroup") || text_is(name, "--uid") || text_is(name, "--pid") || text_is(name, "--tid");
	SCOPED_FREE char *spaced = mem_printf(" %.*s ", TEXT_ARG(name));
	return !joined && strstr(long_with_value, spaced) ? 2 : 1;
}

static size_t read_letters(struct text word, bool from_simpleperf, struct scope *scope)
{
	for (size_t i = 1; i < word.len && !strchr(letters_with_joined_value, word.ptr[i]); i++) {
		char letter = word.ptr[i];
		scope->all |= letter == 'a';
		scope->some_cpus |= letter == 'C';
		scope->some_tasks |= strchr("Gptu", letter) != NULL;
		// -f is simpleperf's frequency, but a plain switch in old versions of perf.
		if (strchr(letters_with_value, letter) && (letter != 'f' || from_simpleperf))
			return i + 1 == word.len ? 2 : 1;
	}
	return 1;
}

static string_id join(struct profile *profile, const struct text *words, size_t count)
{
	SCOPED_VEC vec_char line = {0};
	for (size_t i = 0; i < count && line.len < LONGEST_COMMAND; i++) {
		if (i)
			vec_push(&line, ' ');
		vec_append(&line, words[i].ptr, MIN(words[i].len, LONGEST_COMMAND));
	}
	return profile_intern(profile, (struct text){line.at, line.len});
}

void perf_recording_read_command_line(struct recording *recording, const struct text *words, size_t count)
{
	struct profile *profile = recording->profile;
	string_id whole = join(profile, words, count);
	profile_set_fact(profile, "recorded with", profile->strings.at[whole]);

	size_t at = 0;
	while (at < count && !text_is(words[at], "record"))
		at++;
	struct scope scope = {0};
	for (at++; at < count && text_starts(words[at], "-");) {
		if (text_is(words[at], "--")) {
			at++;
			break;
		}
		at += text_starts(words[at], "--") ? read_long_option(words[at], &scope)
						   : read_letters(words[at], text_ends(words[0], "simpleperf"), &scope);
	}
	if (at < count)
		profile->command = join(profile, words + at, count - at);
	recording->cpu_wide |= (scope.all || scope.some_cpus) && !scope.some_tasks;
	recording->restricted = scope.some_cpus || scope.some_tasks;
}
