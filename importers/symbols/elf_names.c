// Names code from the symbols, stubs, unwind tables and DWARF of ELF files.
#include <lzma.h>

#include "importers/symbols/cache.h"
#include "importers/symbols/call_site.h"
#include "importers/symbols/dwarf_names.h"
#include "importers/symbols/eh_frame.h"
#include "importers/symbols/plt.h"

// What is known of one build of a module. All but `functions` is made when an address first calls for it.
struct elf_index {
	struct elf_pair pair;
	struct elf_file *mini_debug;
	struct symbol_table functions, stubs, frames;
	struct dwarf_file dwarf;
	bool has_stubs, has_frames, has_dwarf;
};

// MiniDebugInfo is an ELF file, compressed with xz, that has the symbols which .dynsym lacks.
static struct elf_file *open_mini_debug(struct elf_file *binary)
{
	struct bytes packed = elf_file_contents(binary, elf_file_section(binary, ".gnu_debugdata"));
	lzma_stream stream = LZMA_STREAM_INIT;
	if (!packed.len || lzma_stream_decoder(&stream, 2 * LIMIT_EXPANSION_ALLOWANCE, 0) != LZMA_OK)
		return NULL;
	stream.next_in = packed.ptr;
	stream.avail_in = packed.len;
	SCOPED_VEC VEC(uint8_t) plain = {0};
	lzma_ret status = LZMA_OK;
	while (status == LZMA_OK && plain.len < limit_expanded_size(packed.len)) {
		vec_reserve(&plain, packed.len);
		stream.next_out = plain.at + plain.len;
		stream.avail_out = plain.cap - plain.len;
		status = lzma_code(&stream, LZMA_FINISH);
		plain.len = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END ? elf_file_of_bytes(binary->path, (struct bytes){plain.at, plain.len}) : NULL;
}

// Takes the files out of `pair`.
static struct elf_index *create_index(struct elf_pair *pair)
{
	struct elf_index *index = mem_zeroed(1, sizeof *index);
	index->pair = *pair;
	*pair = (struct elf_pair){0};
	struct elf_file *holder = elf_pair_holder(&index->pair, ".symtab");
	if (!holder)
		holder = index->mini_debug = open_mini_debug(index->pair.binary);
	if (holder)
		symbol_table_add_elf(&index->functions, holder, SHT_SYMTAB);
	if (index->pair.binary)
		symbol_table_add_elf(&index->functions, index->pair.binary, SHT_DYNSYM);
	symbol_table_finish(&index->functions);
	return index;
}

static void destroy_index(void *value)
{
	struct elf_index *index = value;
	dwarf_file_deinit(&index->dwarf);
	symbol_table_deinit(&index->functions);
	symbol_table_deinit(&index->stubs);
	symbol_table_deinit(&index->frames);
	elf_file_close(&index->mini_debug);
	elf_pair_deinit(&index->pair);
	free(index);
}

static size_t index_bytes(const struct elf_index *index)
{
	return (index->functions.symbols.cap + index->frames.symbols.cap) * sizeof(struct symbol) +
	       elf_file_memory(index->pair.binary) + elf_file_memory(index->pair.debug) +
	       elf_file_memory(index->mini_debug) + elf_file_memory(index->dwarf.supplement.file);
}

static const struct symbol *stub_at(struct elf_index *index, uint64_t address)
{
	if (!index->has_stubs && index->pair.binary && is_in_plt(index->pair.binary, address)) {
		symbol_table_add_stubs(&index->stubs, index->pair.binary, &index->functions);
		symbol_table_finish(&index->stubs);
		index->has_stubs = true;
	}
	return symbol_table_find(&index->stubs, address);
}

static const struct symbol *frame_at(struct elf_index *index, uint64_t address)
{
	if (!index->has_frames) {
		symbol_table_add_frames(&index->frames, index->pair.binary);
		symbol_table_finish(&index->frames);
		index->has_frames = true;
	}
	return symbol_table_find(&index->frames, address);
}

// Gives a symbol with an empty name for a function of which only the bounds are known.
static const struct symbol *symbol_at(struct elf_index *index, uint64_t address)
{
	const struct symbol *symbol = symbol_table_find(&index->functions, address);
	if (!symbol)
		symbol = stub_at(index, address);
	if (symbol && symbol->sized)
		return symbol;
	// A label reaches to the next symbol, but not into a function whose own symbol was stripped.
	const struct symbol *frame = frame_at(index, address);
	return symbol && (!frame || frame->address <= symbol->address) ? symbol : frame;
}

// Gives whether every address has a name.
static bool find_symbols(struct naming_job *job, struct elf_index *index, const uint64_t *addresses)
{
	const struct symbol *previous = NULL;
	bool all_named = true;
	for (size_t i = 0; i < job->count; i++) {
		const struct symbol *symbol = symbol_at(index, addresses[i]);
		struct code_name *name = &job->names[i];
		if (symbol) {
			name->entry = job->addresses[i] - (addresses[i] - symbol->address);
			if (symbol == previous)
				name->symbol = name[-1].symbol;
			else if (*symbol->name)
				name->symbol =
					arena_text(&job->arena, (struct text){symbol->name,
									      strnlen(symbol->name, LIMIT_NAME_BYTES)});
		}
		all_named &= name->symbol != NULL;
		previous = symbol;
	}
	return all_named;
}

// A kernel is moved at boot by as much as its anchor has moved.
static uint64_t kernel_shift(const struct naming_job *job, const struct elf_index *index)
{
	if (!job->module->anchor)
		return 0;
	const char *anchor = profile_text(job->profile, job->module->anchor_symbol);
	VEC_EACH(symbol, &index->functions.symbols)
		if (!strcmp(symbol->name, anchor))
			return job->module->anchor - symbol->address;
	// On arm64 _text lies before .text, in a section of its own at the start of the image.
	const struct elf_file *file = elf_pair_layout(&index->pair);
	return file->segments.len ? job->module->anchor - file->segments.at[0].address : 0;
}

static uint64_t *link_time_addresses(const struct naming_job *job, const struct elf_index *index)
{
	enum module_kind kind = job->module->kind;
	uint64_t shift = kind == MODULE_KERNEL ? kernel_shift(job, index) : 0;
	uint64_t *addresses = mem_alloc(job->count, sizeof *addresses);
	for (size_t i = 0; i < job->count; i++)
		if (kind != MODULE_ELF && kind != MODULE_VDSO)
			addresses[i] = job->addresses[i] - shift;
		else if (!elf_file_address(elf_pair_layout(&index->pair), job->addresses[i], &addresses[i]))
			addresses[i] = NO_ADDRESS;
	return addresses;
}

static void give_link_addresses(struct naming_job *job, const struct elf_file *file, const uint64_t *addresses)
{
	job->link_addresses = arena_array(&job->arena, job->count, sizeof *job->link_addresses);
	for (size_t i = 0; i < job->count; i++) {
		uint64_t address = addresses[i] == NO_ADDRESS ? job->addresses[i] : addresses[i];
		job->link_addresses[i] = (struct link_address){address, call_site_start(file, address)};
	}
}

static const char *why_unnamed(struct naming_job *job)
{
	if (job->module->kind == MODULE_VDSO)
		return "only its entry points have symbols; install the kernel's debug symbols";
	return arena_printf(&job->arena,
			    "%s is stripped; install its debug symbols, or give their folder with --symbols",
			    job->named_from);
}

static void name_from_index(struct naming_job *job, const struct elf_search *search, struct elf_index *index)
{
	SCOPED_FREE uint64_t *addresses = link_time_addresses(job, index);
	const struct elf_file *with_symbols = elf_pair_holder(&index->pair, ".symtab");
	job->named_from =
		arena_text(&job->arena, text_of((with_symbols ? with_symbols : elf_pair_layout(&index->pair))->path));
	if (!find_symbols(job, index, addresses) && !with_symbols && !index->mini_debug)
		job->problem = why_unnamed(job);
	if (job->profile->needs & WITH_LINK_ADDRESSES && job->module->kind == MODULE_ELF)
		give_link_addresses(job, elf_pair_layout(&index->pair), addresses);
	if (!(job->profile->needs & WITH_SOURCE))
		return;
	if (!index->has_dwarf)
		dwarf_file_open(search, elf_pair_holder(&index->pair, ".debug_info"), &index->dwarf);
	index->has_dwarf = true;
	dwarf_describe(&index->dwarf, job, addresses);
}

void elf_name_module(struct naming_job *job)
{
	const struct elf_search search = {job->profile, job->module, job->want, job->capture_path};
	SCOPED(elf_pair_deinit) struct elf_pair pair;
	if (!elf_pair_find(&search, &pair)) {
		job->problem = arena_text(&job->arena, text_of(pair.problem));
		job->refused = pair.refused;
		return;
	}
	// The paths are part of the key, so that a capture's names never depend on which captures came before it.
	SCOPED_FREE char *key = mem_printf("%s\n%s\n%s", elf_pair_layout(&pair)->build_id.hex,
					   pair.binary ? pair.binary->path : "", pair.debug ? pair.debug->path : "");
	SCOPED(symbol_cache_give_back) struct cached *cached = symbol_cache_borrow(job->want->symbol_cache, key);
	if (!cached->value)
		*cached = (struct cached){create_index(&pair), destroy_index};
	name_from_index(job, &search, cached->value);
	cached->bytes = index_bytes(cached->value);
}
