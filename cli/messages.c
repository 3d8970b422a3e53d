#include "cli/messages.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "exporters/escape.h"

#define CLEAR_LINE "\r\033[K"

enum { FIRST_DELAY_MS = 1000, REDRAW_MS = 100 };

static struct {
	pthread_mutex_t lock;
	pthread_cond_t stopped;
	pthread_t thread;
	bool running, drawn;
	struct progress progress;
} display = {.lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};

static void erase_progress(void)
{
	if (display.drawn)
		fputs(CLEAR_LINE, stderr);
	display.drawn = false;
}

void say(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED_FREE char *text = mem_vprintf(format, args);
	va_end(args);
	SCOPED(output_deinit) struct output line;
	output_open_memory(&line);
	put_string(&line, "profkit: ");
	put_plain(&line, text_of(text));
	put_char(&line, '\n');

	pthread_mutex_lock(&display.lock);
	erase_progress();
	fwrite(line.buffer, 1, line.used, stderr);
	pthread_mutex_unlock(&display.lock);
}

void say_notes(struct profile *profile, bool quiet)
{
	for (size_t i = 0; i < profile->notes.len && !quiet; i++)
		say("%s", profile_text(profile, profile->notes.at[i]));
	profile->notes.len = 0;
}

static void draw_progress(void)
{
	const char *stage = display.progress.stage;
	uint64_t done = display.progress.done, total = display.progress.total;
	fprintf(stderr, CLEAR_LINE "profkit: %s", stage ? stage : "working");
	if (total)
		fprintf(stderr, " %.0f%%", 100.0 * (double)MIN(done, total) / (double)total);
	display.drawn = true;
}

static void *keep_drawing(void *unused)
{
	pthread_mutex_lock(&display.lock);
	for (long delay_ms = FIRST_DELAY_MS; display.running; delay_ms = REDRAW_MS) {
		struct timespec until;
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_nsec += delay_ms * 1000000;
		until.tv_sec += until.tv_nsec / 1000000000;
		until.tv_nsec %= 1000000000;
		if (pthread_cond_timedwait(&display.stopped, &display.lock, &until) && display.running)
			draw_progress();
	}
	erase_progress();
	pthread_mutex_unlock(&display.lock);
	return unused;
}

struct progress *progress_show(void)
{
	if (!isatty(STDERR_FILENO))
		return NULL;
	pthread_mutex_lock(&display.lock);
	display.running = !pthread_create(&display.thread, NULL, keep_drawing, NULL);
	pthread_mutex_unlock(&display.lock);
	return &display.progress;
}

void progress_hide(void)
{
	pthread_mutex_lock(&display.lock);
	bool was_running = display.running;
	display.running = false;
	pthread_cond_signal(&display.stopped);
	pthread_mutex_unlock(&display.lock);
	if (was_running)
		pthread_join(display.thread, NULL);
}
