// Fuzzes the three decompressors. The first byte chooses one, and the next two give the size to expand to.
#include "importers/etw/xca.h"
#include "importers/cursor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 3)
		return 0;
	enum xca_format format = XCA_LZNT1 + data[0] % 3;
	size_t wanted = (size_t)load_le16(data + 1) * 3;
	struct bytes packed = {data + 3, size - 3};
	SCOPED_FREE uint8_t *whole = mem_alloc(wanted + XCA_SLACK, 1);
	SCOPED_FREE uint8_t *part = mem_zeroed(wanted + XCA_SLACK, 1);
	size_t made = xca_expand(format, packed, whole, wanted);

	// What comes of cut data must be the start of what comes of all of it.
	packed.len /= 2;
	size_t made_of_half = xca_expand(format, packed, part, wanted);
	if (made > wanted || memcmp(whole, part, MIN(made, made_of_half)) != 0)
		abort();
	return 0;
}
