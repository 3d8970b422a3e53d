// Traps at the end of a known chain of calls and prints what perf would record there: the registers in perf's order,
// as 64-bit words, then the stack. Runs on x86-64, i386 and arm64. The argument chooses the chain.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noipa))
#define AFTER_CALL __asm__ volatile("") // keeps a call from becoming a jump

static char **top_of_stack;
static volatile int size = 100;

static void print_snapshot(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
	uint64_t words[33] = {0};
#ifdef __aarch64__
	memcpy(words, machine->regs, sizeof machine->regs);
	uintptr_t stack = words[31] = machine->sp;
	words[32] = machine->pc;
#else
#ifdef __x86_64__
	const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP};
#else
	const int order[] = {REG_EAX, REG_EBX, REG_ECX, REG_EDX, REG_ESI, REG_EDI, REG_EBP, REG_ESP, REG_EIP};
#endif
	for (int i = 0; i < 9; i++)
		words[i] = (uintptr_t)machine->gregs[order[i]];
	uintptr_t stack = (uintptr_t)words[7];
#endif
	_exit(write(1, words, sizeof words) < 0 || write(1, (void *)stack, (uintptr_t)top_of_stack - stack) < 0);
}

NOT_INLINED static void leaf(void)
{
	if (size)
		__builtin_trap(); // NOLINT(bugprone-signal-handler): stopping there is the point
}

NOT_INLINED static void varying_frame(void)
{
	char *volatile room = alloca((size_t)size); // NOLINT(bugprone-signal-handler): it only moves the stack pointer
	leaf();
	room[0] = 0;
}

NOT_INLINED static void large_frame(void)
{
	volatile char room[3000] __attribute__((aligned(64)));
	room[0] = 1;
	varying_frame();
	room[1] = room[0];
}

NOT_INLINED static void handler(int signal)
{
	(void)signal;
	large_frame();
	AFTER_CALL;
}

#ifdef __aarch64__
// As in the vdso, which the emulator lacks.
__asm__(".text\n nop\n .globl end_signal\n .type end_signal, %function\n end_signal: mov x8, #139\n svc #0\n .size "
	"end_signal, 8");
void end_signal(void);
#endif

NOT_INLINED static void interrupted(void)
{
#ifdef __aarch64__
	const uintptr_t action[4] = {(uintptr_t)handler, 0x04000000, (uintptr_t)end_signal}; // SA_RESTORER
	syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, 8);
#else
	signal(SIGUSR1, handler);
#endif
	syscall(SYS_kill, getpid(), SIGUSR1);
	AFTER_CALL;
}

// Its frame address is an expression that jumps to itself.
NOT_INLINED static void endless_expression(void)
{
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
	__asm__ volatile(".cfi_remember_state\n .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff");
	leaf();
	__asm__ volatile("nop\n .cfi_restore_state");
#endif
}

int main(int argc, char **argv)
{
	top_of_stack = argv;
	const struct sigaction action = {.sa_sigaction = print_snapshot, .sa_flags = SA_SIGINFO};
	sigaction(SIGILL, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
	if (argc < 2)
		large_frame();
	else if (!strcmp(argv[1], "signal"))
		interrupted();
	else
		endless_expression();
	return 1;
}
