// The program behind `make demo`: it makes up words, sorts them and counts the different ones. It needs no C library,
// so its capture can be named anywhere. record.sh builds and records it.
#define WORDS 200000
#define LETTERS 8

struct word {
	char letters[LETTERS];
};

static struct word words[WORDS], spare[WORDS];
static unsigned long seed = 1;

static inline unsigned next_random(void)
{
	seed = seed * 6364136223846793005UL + 1442695040888963407UL;
	return (unsigned)(seed >> 33);
}

void make_word(struct word *word)
{
	for (int i = 0; i < LETTERS; i++)
		word->letters[i] = (char)('a' + next_random() % 4);
}

int compare(const struct word *a, const struct word *b)
{
	for (int i = 0; i < LETTERS; i++)
		if (a->letters[i] != b->letters[i])
			return a->letters[i] - b->letters[i];
	return 0;
}

void merge(int start, int middle, int end)
{
	for (int left = start, right = middle, to = start; to < end; to++) {
		int from_left = right == end || (left < middle && compare(&words[left], &words[right]) <= 0);
		spare[to] = words[from_left ? left++ : right++];
	}
	for (int i = start; i < end; i++)
		words[i] = spare[i];
}

void sort(int start, int end)
{
	if (end - start < 2)
		return;
	int middle = start + (end - start) / 2;
	sort(start, middle);
	sort(middle, end);
	merge(start, middle, end);
}

int count_different(void)
{
	int count = 1;
	for (int i = 1; i < WORDS; i++)
		count += compare(&words[i - 1], &words[i]) != 0;
	return count;
}

int main(void)
{
	int different = 0;
	for (int round = 0; round < 8; round++) {
		for (int i = 0; i < WORDS; i++)
			make_word(&words[i]);
		sort(0, WORDS);
		different += count_different();
	}
	return different == 0;
}

__asm__(".globl _start; .type _start, @function\n"
	"_start: xor %ebp, %ebp; call main; mov %eax, %edi; mov $60, %eax; syscall\n"
	".size _start, . - _start");
