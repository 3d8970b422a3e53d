#pragma once

extern volatile int sink;
int elsewhere(int value);

inline int scaled(int value)
{
	sink = value;
	return value * sink;
}

inline int twice_scaled(int value)
{
	int once = scaled(value);
	return scaled(once + 1);
}
