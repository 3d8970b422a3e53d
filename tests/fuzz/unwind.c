// Fuzzes unwinding. The input is the ELF file of the only module, and the stack is made of addresses in it.
#include <sys/mman.h>

#include "importers/unwind/unwind.h"
#include "model/base/file.h"

enum { STACK_WORDS = 64, STACK_ADDRESS = 0x10000, MOST_STARTS = 256 };

static void unwind_from(struct unwinder *unwinder, struct rule_cache *cache, struct address_space *space,
			const struct machine *machine, uint64_t address)
{
	uint64_t stack[STACK_WORDS];
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = i % 3 ? address + i : STACK_ADDRESS + 8 * i + 16;
	struct thread_state thread = {machine, .stack = {(uint8_t *)stack, sizeof stack}, .space = space,
				      .space_version = 1};
	for (unsigned number = 0; number < machine->register_count; number++)
		register_set(&thread.registers, number, number == machine->program_counter ? address : STACK_ADDRESS);
	SCOPED_VEC vec_u64 calls = {0};
	unwind_callers(unwinder, cache, &thread, &calls);
	if (calls.len > 4 * sizeof stack / machine->word_size)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(file_close) int fd = memfd_create("module", 0);
	if (!file_write_all(fd, data, size))
		abort();
	SCOPED(profile_deinit) struct profile profile;
	profile_init(&profile, WITH_STACKS);
	struct module module = {.path = profile_printf(&profile, "/proc/self/fd/%d", fd), .kind = MODULE_ELF};
	SCOPED(address_space_deinit) struct address_space space = {0};
	address_space_map(&space, (struct mapping){0, size, .module = profile_module(&profile, module)});

	const struct request want = {0};
	SCOPED(unwinder_deinit) struct unwinder unwinder = {{&profile, &want}, PTHREAD_MUTEX_INITIALIZER};
	SCOPED_FREE struct rule_cache *cache = mem_zeroed(1, sizeof *cache);
	const struct machine *machines[] = {&machine_x86_64, &machine_i386, &machine_arm64};
	for (size_t i = 0; i < COUNT_OF(machines); i++)
		for (uint64_t start = 0; start < MOST_STARTS; start++)
			unwind_from(&unwinder, cache, &space, machines[i], 3 * start);
	return 0;
}
