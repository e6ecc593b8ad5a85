#include "strew/batch.hpp"

int main(int argc, char** argv) { return strew::batch::main(argc, argv); }
