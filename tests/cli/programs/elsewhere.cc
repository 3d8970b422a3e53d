#include "shapes.h"

volatile int sink;

int elsewhere(int value)
{
	return twice_scaled(value + 7);
}
