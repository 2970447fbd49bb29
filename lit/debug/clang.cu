// Debug information that comes with LLVM IR gets through, if it is asked for.

// DEFINE: %{clang} = clang -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_75 \
// DEFINE:   --cuda-feature=+ptx80 -S -emit-llvm %s
// RUN: %{clang} -O2 -gline-tables-only -o %t.lines.ll
// RUN: kopt compile %t.lines.ll --line-info | FileCheck %s
// RUN: %{clang} -O0 -g -o %t.full.ll
// RUN: kopt compile %t.full.ll --line-info | FileCheck %s
// RUN: kopt compile %t.full.ll -g --emit cubin -o %t && llvm-dwarfdump %t | FileCheck %s --check-prefix=FULL
// RUN: kopt compile %t.full.ll | FileCheck %s --check-prefix=NONE

// NONE-NOT: {{\.loc[^a]|\.file}}

enum Colour { red, green };

// FULL-DAG: DW_AT_name ("weights")
// FULL-DAG: DW_AT_name ("green")
struct Node {
  Node *next;
  Colour colour;
  float weights[2];
  __attribute__((device)) float first() const { return weights[0]; }
};

// FULL-DAG: DW_TAG_union_type
// FULL-DAG: DW_TAG_class_type
class Box {
  union {
    int whole;
    float real;
  };
};

// FULL-DAG: DW_AT_name ("narrow")
enum class Wide : unsigned __int128 { narrow = 1, wide = (unsigned __int128)1 << 100 };

// FULL-DAG: DW_AT_name ("member")
extern "C" __attribute__((global)) void types(Box box, Wide *wide, Colour Node::*member, void *__restrict bytes) {}

// FULL-DAG: DW_AT_name ("scale")
extern "C" __attribute__((global)) void k(Node *node, float scale) {
  // CHECK: .loc {{[0-9]+}} [[#@LINE+1]]
  node->weights[1] = node->next->first() * scale;
}
// CHECK: .file {{.*}}clang.cu"
