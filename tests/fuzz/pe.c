#include "importers/symbols/pe_image.h"
#include "tests/fuzz/windows_module.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes file = {data, size};
	SCOPED(pe_image_deinit) struct pe_image image;
	if (pe_image_open(&image, file))
		name_with_attachment(file, "app.exe", "", (struct module){.link_time = image.link_time});
	return 0;
}
