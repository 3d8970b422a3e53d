#include "importers/symbols/symbol_table.h"

#include "importers/symbols/demangle.h"
#include "model/base/sort.h"

// Those of ARM and RISC-V, such as $x and $d.1, mark where code and data alternate.
static bool is_mapping_symbol(const struct elf_file *file, const char *name)
{
	return (file->machine == EM_ARM || file->machine == EM_AARCH64 || file->machine == EM_RISCV) && name[0] == '$';
}

static bool is_function_or_label(const GElf_Sym *entry)
{
	unsigned type = GELF_ST_TYPE(entry->st_info), visibility = GELF_ST_VISIBILITY(entry->st_other);
	if (type == STT_NOTYPE)
		return visibility != STV_HIDDEN && visibility != STV_INTERNAL;
	return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
}

static void add_entry(struct symbol_table *table, const struct elf_file *file, const GElf_Sym *entry,
		      struct symbol symbol)
{
	const struct elf_section *home = &file->sections.at[entry->st_shndx];
	// The sections of a kernel module all begin at 0, and only .text is known to lie at the module's start.
	if (file->type == ET_REL && strcmp(home->name, ".text") != 0)
		return;
	symbol.binding = GELF_ST_BIND(entry->st_info);
	symbol.type = GELF_ST_TYPE(entry->st_info);
	bool marks_thumb = file->machine == EM_ARM && symbol.type != STT_NOTYPE;
	symbol.address = entry->st_value & ~(uint64_t)marks_thumb;
	symbol.sized = entry->st_size;
	uint64_t offset = symbol.address - home->header.sh_addr;
	if (offset >= home->header.sh_size || is_mapping_symbol(file, symbol.name))
		return;
	symbol.size = symbol.sized ? MIN(entry->st_size, ~symbol.address) : home->header.sh_size - offset;
	vec_push(&table->symbols, symbol);
}

void symbol_table_add_elf(struct symbol_table *table, struct elf_file *file, unsigned section_type)
{
	size_t index = 0;
	while (index < file->sections.len && file->sections.at[index].header.sh_type != section_type)
		index++;
	if (index == file->sections.len || file->sections.at[index].header.sh_link >= file->sections.len)
		return;
	struct bytes names = elf_file_contents(file, &file->sections.at[file->sections.at[index].header.sh_link]);
	if (!names.len || names.ptr[names.len - 1])
		return;
	Elf_Data *entries = elf_getdata(elf_getscn(file->elf, index), NULL);
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		bool in_code = entry.st_shndx < MIN(file->sections.len, SHN_LORESERVE) &&
			       file->sections.at[entry.st_shndx].header.sh_flags & SHF_EXECINSTR;
		if (!in_code || !entry.st_name || entry.st_name >= names.len || !is_function_or_label(&entry))
			continue;
		const char *name = (const char *)names.ptr + entry.st_name;
		add_entry(table, file, &entry, (struct symbol){.name = name, .dynamic = section_type == SHT_DYNSYM});
	}
}

static uint64_t end_of(const struct symbol *symbol)
{
	return symbol->address + symbol->size;
}

static void sort_symbols(struct symbol_table *table)
{
	size_t count = table->symbols.len;
	SCOPED_FREE struct keyed *order = mem_alloc(count, sizeof *order);
	for (size_t i = 0; i < count; i++)
		order[i] = (struct keyed){table->symbols.at[i].address, i};
	sort_keyed(order, count);
	struct symbol *sorted = mem_alloc(count, sizeof *sorted);
	for (size_t i = 0; i < count; i++)
		sorted[i] = table->symbols.at[order[i].value];
	free(table->symbols.at);
	table->symbols.at = sorted;
	table->symbols.cap = count;
}

void symbol_table_finish(struct symbol_table *table)
{
	sort_symbols(table);
	struct symbol *symbols = table->symbols.at;
	for (size_t i = 0, next = 0, outer = 0; i < table->symbols.len; i++) {
		while (next < table->symbols.len && symbols[next].address <= symbols[i].address)
			next++;
		if (!symbols[i].sized && next < table->symbols.len)
			symbols[i].size = MIN(symbols[i].size, symbols[next].address - symbols[i].address);
		outer = end_of(&symbols[i]) >= end_of(&symbols[outer]) ? i : outer;
		symbols[i].outer = (uint32_t)outer;
	}
}

void symbol_table_deinit(struct symbol_table *table)
{
	vec_free(&table->symbols);
	map_deinit(&table->chosen);
}

// The greater rank wins. perf judges names after demangling them without their parameters.
static uint64_t alias_rank(const struct symbol *symbol, bool has_size)
{
	SCOPED_FREE char *readable = demangle_without_parameters(symbol->name);
	const char *name = readable ? readable : symbol->name;
	uint64_t rank = (has_size ? 4U : 0) + (symbol->binding == STB_GLOBAL ? 2U : symbol->binding != STB_WEAK);
	return rank << 48 | (UINT16_MAX - MIN(strspn(name, "_"), UINT16_MAX)) << 32 | (uint32_t)strlen(name);
}

static const struct symbol *best_alias(const struct symbol *first, const struct symbol *last)
{
	const struct symbol *best = first;
	uint64_t best_rank = 0;
	for (const struct symbol *alias = first; alias <= last; alias++) {
		// perf stretches only the last alias of each table, which then counts as having a size.
		uint64_t rank = alias_rank(alias, alias->sized || alias == last || alias[1].dynamic != alias->dynamic);
		if (rank > best_rank) {
			best = alias;
			best_rank = rank;
		}
	}
	return best;
}

// Of the symbols that begin where this one does, the one to show. Folding of identical code can leave thousands.
static const struct symbol *chosen_alias(struct symbol_table *table, const struct symbol *symbol)
{
	uint64_t chosen = map_get(&table->chosen, symbol->address);
	if (chosen)
		return &table->symbols.at[chosen - 1];
	const struct symbol *first = symbol, *last = symbol;
	while (first > table->symbols.at && first[-1].address == symbol->address)
		first--;
	while (last < &vec_last(&table->symbols) && last[1].address == symbol->address)
		last++;
	if (first == last)
		return symbol;
	symbol = best_alias(first, last);
	*map_at(&table->chosen, symbol->address) = (uint64_t)(symbol - table->symbols.at) + 1;
	return symbol;
}

static const struct symbol *symbol_holding(struct symbol_table *table, const struct symbol *nearest, uint64_t address)
{
	const struct symbol *outer = &table->symbols.at[nearest->outer];
	if (address >= end_of(outer))
		return NULL;
	const struct symbol *symbol = chosen_alias(table, nearest);
	if (address >= end_of(symbol))
		symbol = chosen_alias(table, outer);
	return address < end_of(symbol) ? symbol : outer;
}

size_t symbol_table_count_up_to(const struct symbol_table *table, uint64_t address)
{
	return COUNT_LEADING(i, table->symbols.len, table->symbols.at[i].address <= address);
}

const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address)
{
	if (address >= table->answered_from && address < table->answered_to)
		return table->answer;
	size_t next = symbol_table_count_up_to(table, address);
	const struct symbol *best = next ? symbol_holding(table, &table->symbols.at[next - 1], address) : NULL;
	table->answer = best;
	table->answered_from = address;
	table->answered_to = next < table->symbols.len ? table->symbols.at[next].address : UINT64_MAX;
	if (best)
		table->answered_to = MIN(table->answered_to, end_of(best));
	return best;
}
