"""SIMD operations, written as portable LLVM IR."""
