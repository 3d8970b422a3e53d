#include "importers/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/base/file.h"

enum { MOST_IN_MEMORY = 32 << 20 };

static const char *temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");
	return folder && *folder ? folder : "/tmp";
}

static bool no_room(struct error *err)
{
	return fail(err, "cannot unpack it into %s: %s; set TMPDIR to a folder with room", temporary_folder(),
		    strerror(errno));
}

static bool move_to_disk(struct spool *spool)
{
	SCOPED_FREE char *path = mem_printf("%s/profkit-XXXXXX", temporary_folder());
	spool->fd = mkostemp(path, O_CLOEXEC);
	if (spool->fd < 0)
		return false;
	unlink(path);
	spool->on_disk = true;
	if (!file_write_all(spool->fd, spool->buffer.at, spool->buffer.len))
		return false;
	vec_free(&spool->buffer);
	return true;
}

bool spool_write(struct spool *spool, const void *bytes, size_t size, struct error *err)
{
	spool->size += size;
	if (spool->size <= MOST_IN_MEMORY) {
		vec_append(&spool->buffer, bytes, size);
		return true;
	}
	return ((spool->on_disk || move_to_disk(spool)) && file_write_all(spool->fd, bytes, size)) || no_room(err);
}

bool spool_finish(struct spool *spool, struct input *into, struct error *err)
{
	void *data;
	if (spool->on_disk) {
		data = mmap(NULL, spool->size, PROT_READ, MAP_PRIVATE, spool->fd, 0);
		if (data == MAP_FAILED)
			return no_room(err);
	} else {
		data = mem_resize(spool->buffer.at, spool->size, 1);
		spool->buffer = (vec_char){0};
	}
	input_unload(into);
	into->data = (struct bytes){data, spool->size};
	into->mapped = spool->on_disk;
	into->loaded = true;
	return true;
}

void spool_deinit(struct spool *spool)
{
	vec_free(&spool->buffer);
	if (spool->on_disk)
		close(spool->fd);
	*spool = (struct spool){0};
}
