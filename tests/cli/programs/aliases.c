// Several names for one function, of which perf shows the first in each group, and labels without a size.
#define ALIAS_OF(function) __attribute__((alias(#function)))

volatile int sink;

void strong(void)
{
	sink = 1;
}
void weak_but_longer(void) __attribute__((weak)) ALIAS_OF(strong);

static void local_but_longer(void)
{
	sink = 2;
}
void global(void) ALIAS_OF(local_but_longer);

void plain(void)
{
	sink = 3;
}
void __underscored(void) ALIAS_OF(plain);

void the_longer_name(void)
{
	sink = 4;
}
void brief(void) ALIAS_OF(the_longer_name);

__attribute__((noinline)) static void unexported(void)
{
	sink = 5;
	sink = 6;
}

void exported(void)
{
	unexported();
	sink = 7;
}

__asm__(".text\n"
	".globl first_label, second_label\n"
	"first_label:\n"
	"second_label: nop; nop\n");

int main(void)
{
	return 0;
}
