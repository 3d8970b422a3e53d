// Templates, exceptions, lambdas and members that the compiler makes up. Its layout is what is tested.
volatile int sink;

template <typename T> T sum_to(T limit)
{
	T sum = 0;
	for (T i = 0; i < limit; i++) sum += i;
	return sum;
}

struct Guard {
	Guard() { sink++; }
	~Guard() { sink--; }
};

struct Pair { Guard first, second; };
Pair global;

static int checked(int x)
{
	Guard guard;
	if (x % 3 == 0) throw x;
	return x;
}

int main()
{
	auto twice = [](int x) { return 2 * x; };
	for (int i = 0; i < 10; i++) {
		try { Pair pair; sink = twice(checked(i)); }
		catch (int) { sink = 0; }
		catch (...) { sink = 1; }
	}
	sink = sum_to<int>(4); sink = sum_to<long>(20) + sum_to<long>(1);
	return 0;
}
