#include "importers/symbols/server.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/base/file.h"

#define PATIENCE_SECONDS "30" // without a byte from the server
#define CURE_SERVER "check --symbol-server and the network, or pass the file's folder with --symbols"

// Exit statuses of curl.
enum {
	CURL_BAD_PROTOCOL = 1,
	CURL_BAD_URL = 3,
	CURL_UNKNOWN_PROXY = 5,
	CURL_UNKNOWN_HOST = 6,
	CURL_NO_CONNECTION = 7,
	CURL_CUT = 18,
	CURL_HTTP_ERROR = 22,
	CURL_WRITE_ERROR = 23,
	CURL_TIMEOUT = 28,
	CURL_REDIRECTS = 47,
	CURL_BAD_CERTIFICATE = 60,
};

static const char *const curl_causes[] = {
	[CURL_BAD_PROTOCOL] = "is not, or led away from, an http or https address",
	[CURL_BAD_URL] = "is not a valid URL",
	[CURL_UNKNOWN_PROXY] = "lies behind an unknown proxy",
	[CURL_UNKNOWN_HOST] = "is an unknown host",
	[CURL_NO_CONNECTION] = "took no connection",
	[CURL_CUT] = "cut the download short",
	[CURL_WRITE_ERROR] = "sent more than the cache has room for",
	[CURL_TIMEOUT] = "does not answer",
	[CURL_REDIRECTS] = "redirects without end",
	[CURL_BAD_CERTIFICATE] = "has a certificate that is not trusted",
};

struct answer {
	int spawn_error; // an errno
	int status; // curl's
	char http_status[4];
};

static bool is_plain_name(const char *name)
{
	for (const char *c = name; *c; c++)
		if (*c == '/' || *c == '\\' || iscntrl((unsigned char)*c))
			return false;
	return *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strlen(name) <= NAME_MAX;
}

static const char *cache_folder(struct arena *arena)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	if (cache && *cache == '/')
		return arena_printf(arena, "%s/profkit/symbols", cache);
	return home && *home ? arena_printf(arena, "%s/.cache/profkit/symbols", home) : NULL;
}

// A failure shows when the file is made.
static void make_folders_above(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

static const char *url_of(const char *server, const struct server_file *file, struct arena *arena)
{
	SCOPED_VEC vec_char url = {0};
	vec_append(&url, server, strlen(server));
	while (url.len && vec_last(&url) == '/')
		url.len--;
	for (size_t i = 0; i < COUNT_OF(file->parts); i++) {
		vec_push(&url, '/');
		for (const unsigned char *c = (const unsigned char *)file->parts[i]; *c; c++) {
			char spelled[4];
			snprintf(spelled, sizeof spelled, isalnum(*c) || strchr("-._~", *c) ? "%c" : "%%%02X", *c);
			vec_append(&url, spelled, strlen(spelled));
		}
	}
	return arena_text(arena, (struct text){url.at, url.len});
}

// Messages end up in logs, so they leave out a user name and password.
static const char *without_credentials(const char *server)
{
	const char *scheme_end = strstr(server, "://"), *host = scheme_end ? scheme_end + 3 : server;
	const char *at = memrchr(host, '@', strcspn(host, "/"));
	return at ? at + 1 : server;
}

static int spawn_curl(const char *url, const char *output, int status_fd, pid_t *child)
{
	const char *patience = getenv("PROFKIT_SERVER_TIMEOUT") ?: PATIENCE_SECONDS;
	// clang-format off
	const char *arguments[] = {
		"curl", "--disable", "--silent", "--fail", "--globoff", "--proto", "=http,https",
		"--location", "--max-redirs", "10",
		"--connect-timeout", patience, "--speed-time", patience, "--speed-limit", "1",
		"--write-out", "%{http_code}", "--output", output, "--url", url, NULL,
	};
	// clang-format on
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, status_fd, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	int error = posix_spawnp(child, "curl", &actions, NULL, (char *const *)arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static struct answer run_curl(const char *url, const char *output)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return (struct answer){.spawn_error = errno};
	SCOPED(file_close) int from_curl = ends[0];
	pid_t child;
	struct answer answer = {.spawn_error = spawn_curl(url, output, ends[1], &child), .status = -1};
	close(ends[1]);
	int status;
	if (answer.spawn_error || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || !WIFEXITED(status))
		return answer;
	answer.status = WEXITSTATUS(status);
	if (read(from_curl, answer.http_status, sizeof answer.http_status - 1) < 0)
		answer.status = -1;
	return answer;
}

static const char *cause_of(struct answer answer, struct arena *arena)
{
	if (!answer.status)
		return "sent a file that is not the one asked for";
	if (answer.status == CURL_HTTP_ERROR && !strcmp(answer.http_status, "404"))
		return "does not have it";
	if (answer.status == CURL_HTTP_ERROR)
		return arena_printf(arena, "answered with HTTP status %s", answer.http_status);
	if ((size_t)answer.status < COUNT_OF(curl_causes) && curl_causes[answer.status])
		return curl_causes[answer.status];
	return arena_printf(arena, "made curl fail with status %d", answer.status);
}

// A server that is not there would otherwise cost a whole timeout for each module.
static struct answer ask(const struct request *want, size_t server, const char *url, const char *output)
{
	uint64_t bit = want->silent_servers && server < 64 ? UINT64_C(1) << server : 0;
	if (bit && *want->silent_servers & bit)
		return (struct answer){.status = CURL_TIMEOUT};
	struct answer answer = run_curl(url, output);
	bool unreachable = answer.status >= CURL_UNKNOWN_PROXY && answer.status <= CURL_NO_CONNECTION;
	if (bit && (unreachable || (answer.status == CURL_TIMEOUT && !strcmp(answer.http_status, "000"))))
		*want->silent_servers |= bit;
	return answer;
}

// Tries each server in turn. Gives NULL once `temporary` holds the file, else the problem.
static const char *download(const struct request *want, const struct server_file *file, const char *temporary,
			    struct arena *arena)
{
	const char *causes = "";
	for (size_t i = 0; i < want->symbol_servers.len; i++) {
		const char *server = want->symbol_servers.at[i];
		struct answer answer = ask(want, i, url_of(server, file, arena), temporary);
		if (answer.spawn_error)
			return arena_printf(arena, "cannot run curl: %s; install it to use --symbol-server",
					    strerror(answer.spawn_error));
		if (!answer.status && file->accept(file->context, temporary))
			return NULL;
		causes = arena_printf(arena, "%s%s%s %s", causes, *causes ? ", and " : "", without_credentials(server),
				      cause_of(answer, arena));
	}
	return arena_printf(arena, "%s; " CURE_SERVER, causes);
}

const char *server_fetch(const struct request *want, const struct server_file *file, struct arena *arena,
			 const char **problem)
{
	if (!want->symbol_servers.len)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(file->parts); i++) {
		if (!is_plain_name(file->parts[i])) {
			*problem = "its name is not one to ask a server for; pass the file's folder with --symbols";
			return NULL;
		}
	}
	const char *cache = cache_folder(arena);
	if (!cache) {
		*problem = "there is no folder for downloads; set XDG_CACHE_HOME";
		return NULL;
	}
	char *path = arena_printf(arena, "%s/%s/%s/%s", cache, file->parts[0], file->parts[1], file->parts[2]);
	if (!access(path, R_OK) && file->accept(file->context, path))
		return path;

	char *temporary = arena_printf(arena, "%s/.download-XXXXXX", cache);
	make_folders_above(temporary);
	SCOPED(file_close) int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0) {
		*problem = arena_printf(arena, "cannot write to %s: %s; set XDG_CACHE_HOME", cache, strerror(errno));
		return NULL;
	}
	const char *failure = download(want, file, temporary, arena);
	if (failure) {
		unlink(temporary);
		*problem = failure;
		return NULL;
	}
	make_folders_above(path);
	return rename(temporary, path) ? temporary : path;
}
