; ModuleID = 'clang.cu'
source_filename = "clang.cu"
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%struct.Pair = type { i64, i16 }
%struct.Line = type { i32, i32, [4 x i32] }
%struct.Record = type { [40 x i32] }
%struct.Triangle = type { %struct.Shape }
%struct.Shape = type { ptr }
%struct.Hexagon = type { %struct.Shape }

$_ZNK8Triangle5sidesEv = comdat any

$_ZNK7Hexagon5sidesEv = comdat any

$_ZTV8Triangle = comdat any

$_ZTV7Hexagon = comdat any

@operations = dso_local addrspace(1) externally_initialized global [2 x ptr] [ptr @_Z5twicei, ptr @_Z6squarei], align 8
@primes = dso_local addrspace(4) externally_initialized constant [5 x i32] [i32 2, i32 3, i32 5, i32 7, i32 11], align 4
@table = dso_local addrspace(1) externally_initialized global [4 x i32] [i32 10, i32 20, i32 30, i32 40], align 4
@middle = dso_local addrspace(1) externally_initialized global ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(1) @table to ptr), i64 8), align 8
@.str = private unnamed_addr constant [7 x i8] c"kernel\00", align 1
@_ZZ9cooperateE4tile = internal unnamed_addr addrspace(3) global [64 x i32] undef, align 4
@_ZTV8Triangle = linkonce_odr dso_local unnamed_addr constant { [3 x ptr] } { [3 x ptr] [ptr null, ptr null, ptr @_ZNK8Triangle5sidesEv] }, comdat, align 8
@_ZTV7Hexagon = linkonce_odr dso_local unnamed_addr constant { [3 x ptr] } { [3 x ptr] [ptr null, ptr null, ptr @_ZNK7Hexagon5sidesEv] }, comdat, align 8
@llvm.compiler.used = appending global [4 x ptr] [ptr addrspacecast (ptr addrspace(1) @middle to ptr), ptr addrspacecast (ptr addrspace(1) @operations to ptr), ptr addrspacecast (ptr addrspace(4) @primes to ptr), ptr addrspacecast (ptr addrspace(1) @table to ptr)], section "llvm.metadata"

; Function Attrs: mustprogress nofree noinline norecurse nosync nounwind willreturn memory(argmem: readwrite)
define dso_local ptx_kernel void @integers(ptr noundef readonly captures(none) %0, ptr noundef readonly captures(none) %1, ptr noundef writeonly captures(none) %2) local_unnamed_addr #0 {
  %4 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %5 = zext nneg i32 %4 to i64
  %6 = getelementptr inbounds nuw i32, ptr %0, i64 %5
  %7 = load i32, ptr %6, align 4, !tbaa !4
  %8 = getelementptr inbounds nuw i32, ptr %1, i64 %5
  %9 = load i32, ptr %8, align 4, !tbaa !4
  %10 = getelementptr inbounds nuw [10 x i32], ptr %2, i64 %5
  %11 = tail call i32 @llvm.smin.i32(i32 %7, i32 %9)
  store i32 %11, ptr %10, align 4, !tbaa !4
  %12 = tail call i32 @llvm.umax.i32(i32 %7, i32 %9)
  %13 = getelementptr inbounds nuw i8, ptr %10, i64 4
  store i32 %12, ptr %13, align 4, !tbaa !4
  %14 = tail call i32 @llvm.abs.i32(i32 %7, i1 false)
  %15 = getelementptr inbounds nuw i8, ptr %10, i64 8
  store i32 %14, ptr %15, align 4, !tbaa !4
  %16 = tail call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %7, i32 %9)
  %17 = extractvalue { i32, i1 } %16, 1
  %18 = extractvalue { i32, i1 } %16, 0
  %19 = select i1 %17, i32 -1, i32 %18
  %20 = getelementptr inbounds nuw i8, ptr %10, i64 12
  store i32 %19, ptr %20, align 4, !tbaa !4
  %21 = tail call i32 @llvm.fshl.i32(i32 %7, i32 %7, i32 %9)
  %22 = getelementptr inbounds nuw i8, ptr %10, i64 16
  store i32 %21, ptr %22, align 4, !tbaa !4
  %23 = tail call range(i32 0, 33) i32 @llvm.ctpop.i32(i32 %7)
  %24 = tail call range(i32 0, 33) i32 @llvm.ctlz.i32(i32 %9, i1 false)
  %25 = add nuw nsw i32 %24, %23
  %26 = getelementptr inbounds nuw i8, ptr %10, i64 20
  store i32 %25, ptr %26, align 4, !tbaa !4
  %27 = tail call i32 @llvm.sadd.sat.i32(i32 %7, i32 %9)
  %28 = getelementptr inbounds nuw i8, ptr %10, i64 24
  store i32 %27, ptr %28, align 4, !tbaa !4
  %29 = tail call i32 @llvm.bswap.i32(i32 %7)
  %30 = getelementptr inbounds nuw i8, ptr %10, i64 28
  store i32 %29, ptr %30, align 4, !tbaa !4
  %31 = sext i32 %7 to i64
  %32 = zext i64 %31 to i128
  %33 = sext i32 %9 to i64
  %34 = zext i64 %33 to i128
  %35 = mul nuw i128 %34, %32
  %36 = lshr i128 %35, 64
  %37 = trunc i128 %36 to i32
  %38 = getelementptr inbounds nuw i8, ptr %10, i64 32
  store i32 %37, ptr %38, align 4, !tbaa !4
  %39 = tail call i32 @llvm.nvvm.mulhi.i(i32 %7, i32 %9)
  %40 = getelementptr inbounds nuw i8, ptr %10, i64 36
  store i32 %39, ptr %40, align 4, !tbaa !4
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.abs.i32(i32, i1 immarg) #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare { i32, i1 } @llvm.smul.with.overflow.i32(i32, i32) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.fshl.i32(i32, i32, i32) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.ctpop.i32(i32) #3

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.ctlz.i32(i32, i1 immarg) #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.sadd.sat.i32(i32, i32) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.bswap.i32(i32) #3

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.nvvm.mulhi.i(i32, i32) #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1

; Function Attrs: mustprogress nofree noinline norecurse nosync nounwind willreturn memory(argmem: readwrite)
define dso_local ptx_kernel void @floats(ptr noundef readonly captures(none) %0, ptr noundef writeonly captures(none) %1) local_unnamed_addr #0 {
  %3 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %4 = zext nneg i32 %3 to i64
  %5 = getelementptr inbounds nuw float, ptr %0, i64 %4
  %6 = load float, ptr %5, align 4, !tbaa !8
  %7 = getelementptr inbounds nuw [8 x float], ptr %1, i64 %4
  %8 = tail call float @llvm.sin.f32(float %6)
  store float %8, ptr %7, align 4, !tbaa !8
  %9 = tail call float @llvm.exp.f32(float %6)
  %10 = getelementptr inbounds nuw i8, ptr %7, i64 4
  store float %9, ptr %10, align 4, !tbaa !8
  %11 = tail call float @llvm.log2.f32(float %6)
  %12 = getelementptr inbounds nuw i8, ptr %7, i64 8
  store float %11, ptr %12, align 4, !tbaa !8
  %13 = fadd float %6, 1.500000e+00
  %14 = tail call float @llvm.pow.f32(float %6, float %13)
  %15 = getelementptr inbounds nuw i8, ptr %7, i64 12
  store float %14, ptr %15, align 4, !tbaa !8
  %16 = fpext float %6 to double
  %17 = tail call double @llvm.tanh.f64(double %16)
  %18 = fptrunc double %17 to float
  %19 = getelementptr inbounds nuw i8, ptr %7, i64 16
  store float %18, ptr %19, align 4, !tbaa !8
  %20 = tail call float @llvm.ldexp.f32.i32(float %6, i32 %3)
  %21 = getelementptr inbounds nuw i8, ptr %7, i64 20
  store float %20, ptr %21, align 4, !tbaa !8
  %22 = tail call float @llvm.sqrt.f32(float %6)
  %23 = getelementptr inbounds nuw i8, ptr %7, i64 24
  store float %22, ptr %23, align 4, !tbaa !8
  %24 = tail call { float, i32 } @llvm.frexp.f32.i32(float %6)
  %25 = extractvalue { float, i32 } %24, 1
  %26 = extractvalue { float, i32 } %24, 0
  %27 = sitofp i32 %25 to float
  %28 = fadd float %26, %27
  %29 = getelementptr inbounds nuw i8, ptr %7, i64 28
  store float %28, ptr %29, align 4, !tbaa !8
  ret void
}

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.sin.f32(float) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.exp.f32(float) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.log2.f32(float) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.pow.f32(float, float) #3

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.tanh.f64(double) #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.ldexp.f32.i32(float, i32) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.sqrt.f32(float) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare { float, i32 } @llvm.frexp.f32.i32(float) #3

; Function Attrs: mustprogress nofree noinline norecurse nosync nounwind willreturn memory(argmem: readwrite)
define dso_local ptx_kernel void @vectors(ptr noundef readonly captures(none) %0, ptr noundef writeonly captures(none) %1) local_unnamed_addr #0 {
  %3 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %4 = zext nneg i32 %3 to i64
  %5 = getelementptr inbounds nuw <4 x float>, ptr %0, i64 %4
  %6 = load <4 x float>, ptr %5, align 16
  %7 = fmul <4 x float> %6, splat (float 2.000000e+00)
  %8 = shufflevector <4 x float> %7, <4 x float> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %9 = fadd <4 x float> %6, %8
  %10 = getelementptr inbounds nuw <4 x float>, ptr %1, i64 %4
  store <4 x float> %9, ptr %10, align 16, !tbaa !10
  ret void
}

; Function Attrs: mustprogress nofree noinline norecurse nosync nounwind willreturn memory(argmem: readwrite)
define dso_local %struct.Pair @_Z8evaluate4Linei(ptr noundef byval(%struct.Line) align 4 captures(none) %0, i32 noundef %1) local_unnamed_addr #4 {
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %4 = and i32 %1, 3
  %5 = zext nneg i32 %4 to i64
  %6 = getelementptr inbounds nuw i32, ptr %3, i64 %5
  %7 = load i32, ptr %6, align 4, !tbaa !4
  %8 = add nsw i32 %7, %1
  store i32 %8, ptr %6, align 4, !tbaa !4
  %9 = load i32, ptr %0, align 4, !tbaa !11
  %10 = sext i32 %9 to i64
  %11 = sext i32 %1 to i64
  %12 = mul nsw i64 %10, %11
  %13 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %14 = load i32, ptr %13, align 4, !tbaa !13
  %15 = sext i32 %14 to i64
  %16 = add nsw i64 %12, %15
  %17 = lshr i32 %1, 1
  %18 = and i32 %17, 3
  %19 = zext nneg i32 %18 to i64
  %20 = getelementptr inbounds nuw i32, ptr %3, i64 %19
  %21 = load i32, ptr %20, align 4, !tbaa !4
  %22 = trunc i32 %21 to i16
  %23 = insertvalue %struct.Pair poison, i64 %16, 0
  %24 = insertvalue %struct.Pair %23, i16 %22, 1
  ret %struct.Pair %24
}

; Function Attrs: mustprogress nofree noinline norecurse nosync nounwind willreturn memory(argmem: readwrite)
define dso_local ptx_kernel void @aggregates(ptr noundef readonly byval(%struct.Line) align 4 captures(none) %0, ptr noundef writeonly captures(none) %1) local_unnamed_addr #0 {
  %3 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %4 = tail call %struct.Pair @_Z8evaluate4Linei(ptr noundef nonnull byval(%struct.Line) align 4 %0, i32 noundef %3) #16
  %5 = extractvalue %struct.Pair %4, 0
  %6 = extractvalue %struct.Pair %4, 1
  %7 = sext i16 %6 to i64
  %8 = add nsw i64 %5, %7
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %10 = and i32 %3, 3
  %11 = zext nneg i32 %10 to i64
  %12 = getelementptr inbounds nuw i32, ptr %9, i64 %11
  %13 = load i32, ptr %12, align 4, !tbaa !4
  %14 = sext i32 %13 to i64
  %15 = add nsw i64 %8, %14
  %16 = zext nneg i32 %3 to i64
  %17 = getelementptr inbounds nuw i64, ptr %1, i64 %16
  store i64 %15, ptr %17, align 8, !tbaa !14
  ret void
}

; Function Attrs: mustprogress nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #5

; Function Attrs: mustprogress nofree noinline norecurse nosync nounwind willreturn memory(argmem: readwrite)
define dso_local ptx_kernel void @copies(ptr noundef readonly captures(none) %0, ptr noundef writeonly captures(none) %1) local_unnamed_addr #0 {
  %3 = alloca %struct.Record, align 4
  %4 = alloca %struct.Record, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #16
  %5 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %6 = zext nneg i32 %5 to i64
  %7 = getelementptr inbounds nuw %struct.Record, ptr %0, i64 %6
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 4 dereferenceable(160) %3, ptr noundef nonnull align 4 dereferenceable(160) %7, i64 160, i1 false), !tbaa.struct !16
  call void @llvm.lifetime.start.p0(ptr nonnull %4) #16
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 4 dereferenceable(160) %4, i8 0, i64 160, i1 false)
  %8 = getelementptr inbounds nuw i32, ptr %4, i64 %6
  store i32 1, ptr %8, align 4, !tbaa !4
  %9 = load i32, ptr %3, align 4, !tbaa !4
  %10 = srem i32 %9, 40
  %11 = sext i32 %10 to i64
  %12 = getelementptr inbounds i32, ptr %4, i64 %11
  %13 = load i32, ptr %12, align 4, !tbaa !4
  %14 = getelementptr inbounds nuw i32, ptr %3, i64 %6
  store i32 %13, ptr %14, align 4, !tbaa !4
  %15 = getelementptr inbounds nuw %struct.Record, ptr %1, i64 %6
  call void @llvm.memcpy.p0.p0.i64(ptr noundef nonnull align 4 dereferenceable(160) %15, ptr noundef nonnull align 4 dereferenceable(160) %3, i64 160, i1 false), !tbaa.struct !16
  call void @llvm.lifetime.end.p0(ptr nonnull %4) #16
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #16
  ret void
}

; Function Attrs: mustprogress nocallback nofree nounwind willreturn memory(argmem: write)
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #6

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(none)
define dso_local noundef range(i32 -2147483648, 2147483647) i32 @_Z5twicei(i32 noundef %0) #7 {
  %2 = shl nsw i32 %0, 1
  ret i32 %2
}

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(none)
define dso_local noundef i32 @_Z6squarei(i32 noundef %0) #7 {
  %2 = mul nsw i32 %0, %0
  ret i32 %2
}

; Function Attrs: convergent mustprogress noinline norecurse nounwind
define dso_local ptx_kernel void @dispatch(ptr noundef writeonly captures(none) %0) local_unnamed_addr #8 {
  %2 = alloca %struct.Triangle, align 8
  %3 = alloca %struct.Hexagon, align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %2) #16
  store ptr getelementptr inbounds nuw inrange(-16, 8) (i8, ptr @_ZTV8Triangle, i64 16), ptr %2, align 8, !tbaa !17
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #16
  store ptr getelementptr inbounds nuw inrange(-16, 8) (i8, ptr @_ZTV7Hexagon, i64 16), ptr %3, align 8, !tbaa !17
  %4 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %5 = trunc nuw nsw i32 %4 to i16
  %6 = urem i16 %5, 7
  switch i16 %6, label %38 [
    i16 0, label %7
    i16 1, label %13
    i16 2, label %18
    i16 4, label %25
    i16 5, label %32
  ]

7:                                                ; preds = %1
  %8 = and i32 %4, 1
  %9 = zext nneg i32 %8 to i64
  %10 = getelementptr inbounds nuw ptr, ptr addrspacecast (ptr addrspace(1) @operations to ptr), i64 %9
  %11 = load ptr, ptr %10, align 8, !tbaa !19
  %12 = tail call noundef i32 %11(i32 noundef %4) #17
  br label %38

13:                                               ; preds = %1
  %14 = urem i16 %5, 5
  %15 = zext nneg i16 %14 to i64
  %16 = getelementptr inbounds nuw i32, ptr addrspacecast (ptr addrspace(4) @primes to ptr), i64 %15
  %17 = load i32, ptr %16, align 4, !tbaa !4
  br label %38

18:                                               ; preds = %1
  %19 = load ptr, ptr addrspacecast (ptr addrspace(1) @middle to ptr), align 8, !tbaa !21
  %20 = urem i16 %5, 3
  %21 = zext nneg i16 %20 to i64
  %22 = getelementptr i32, ptr %19, i64 %21
  %23 = getelementptr i8, ptr %22, i64 -4
  %24 = load i32, ptr %23, align 4, !tbaa !4
  br label %38

25:                                               ; preds = %1
  %26 = and i32 %4, 1
  %27 = icmp eq i32 %26, 0
  %28 = select i1 %27, ptr %3, ptr %2
  %29 = load ptr, ptr %28, align 8, !tbaa !17
  %30 = load ptr, ptr %29, align 8
  %31 = call noundef i32 %30(ptr noundef nonnull align 8 dereferenceable(8) %28) #17
  br label %38

32:                                               ; preds = %1
  %33 = urem i16 %5, 6
  %34 = zext nneg i16 %33 to i64
  %35 = getelementptr inbounds nuw i8, ptr @.str, i64 %34
  %36 = load i8, ptr %35, align 1, !tbaa !10
  %37 = sext i8 %36 to i32
  br label %38

38:                                               ; preds = %1, %32, %25, %18, %13, %7
  %39 = phi i32 [ %12, %7 ], [ %37, %32 ], [ %31, %25 ], [ %24, %18 ], [ %17, %13 ], [ -1, %1 ]
  %40 = zext nneg i32 %4 to i64
  %41 = getelementptr inbounds nuw i32, ptr %0, i64 %40
  store i32 %39, ptr %41, align 4, !tbaa !4
  call void @llvm.lifetime.end.p0(ptr nonnull %3) #16
  call void @llvm.lifetime.end.p0(ptr nonnull %2) #16
  ret void
}

; Function Attrs: mustprogress noinline norecurse nounwind
define dso_local ptx_kernel void @atomics(ptr noundef captures(none) %0, ptr noundef captures(none) %1) local_unnamed_addr #9 {
  %3 = atomicrmw add ptr %0, i32 1 monotonic, align 4
  %4 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %5 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %6 = atomicrmw max ptr %4, i32 %5 acq_rel, align 4
  %7 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %8 = tail call i32 @llvm.nvvm.atomic.add.gen.i.cta.i32.p0(ptr nonnull %7, i32 2)
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 12
  %10 = add nuw nsw i32 %5, 1
  %11 = tail call i32 @llvm.nvvm.atomic.xor.gen.i.sys.i32.p0(ptr nonnull %9, i32 %10)
  %12 = getelementptr inbounds nuw i8, ptr %0, i64 16
  %13 = load atomic i32, ptr %12 acquire, align 4
  br label %14

14:                                               ; preds = %14, %2
  %15 = phi i32 [ %13, %2 ], [ %19, %14 ]
  %16 = add nsw i32 %15, 3
  %17 = cmpxchg weak ptr %12, i32 %15, i32 %16 seq_cst monotonic, align 4
  %18 = extractvalue { i32, i1 } %17, 1
  %19 = extractvalue { i32, i1 } %17, 0
  br i1 %18, label %20, label %14, !llvm.loop !23

20:                                               ; preds = %14
  fence seq_cst
  %21 = atomicrmw fadd ptr %1, float 5.000000e-01 seq_cst, align 4
  ret void
}

; Function Attrs: nocallback nounwind memory(argmem: readwrite)
declare i32 @llvm.nvvm.atomic.add.gen.i.cta.i32.p0(ptr captures(none), i32) #10

; Function Attrs: nocallback nounwind memory(argmem: readwrite)
declare i32 @llvm.nvvm.atomic.xor.gen.i.sys.i32.p0(ptr captures(none), i32) #10

; Function Attrs: convergent mustprogress noinline norecurse nounwind
define dso_local ptx_kernel void @cooperate(ptr noalias noundef readonly captures(none) %0, ptr noundef writeonly captures(none) %1) local_unnamed_addr #11 {
  %3 = tail call range(i32 0, 64) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %4 = zext nneg i32 %3 to i64
  %5 = getelementptr inbounds nuw i32, ptr %0, i64 %4
  %6 = addrspacecast ptr %5 to ptr addrspace(1)
  %7 = load i32, ptr addrspace(1) %6, align 4, !invariant.load !25
  %8 = getelementptr inbounds nuw i32, ptr addrspacecast (ptr addrspace(3) @_ZZ9cooperateE4tile to ptr), i64 %4
  store i32 %7, ptr %8, align 4, !tbaa !4
  tail call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %9 = tail call i32 asm "mov.u32 $0, %laneid;", "=r"() #18, !srcloc !26
  %10 = xor i32 %3, 63
  %11 = zext nneg i32 %10 to i64
  %12 = getelementptr inbounds nuw i32, ptr addrspacecast (ptr addrspace(3) @_ZZ9cooperateE4tile to ptr), i64 %11
  %13 = load i32, ptr %12, align 4, !tbaa !4
  %14 = tail call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %13, i32 1, i32 31)
  %15 = add nsw i32 %14, %9
  %16 = getelementptr inbounds nuw i32, ptr %1, i64 %4
  store i32 %15, ptr %16, align 4, !tbaa !4
  ret void
}

; Function Attrs: convergent nocallback nounwind
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32) #12

; Function Attrs: convergent nocallback nounwind memory(inaccessiblemem: readwrite)
declare i32 @llvm.nvvm.shfl.sync.bfly.i32(i32, i32, i32, i32) #13

; Function Attrs: mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZNK8Triangle5sidesEv(ptr noundef nonnull align 8 dereferenceable(8) %0) unnamed_addr #14 comdat align 2 {
  ret i32 3
}

; Function Attrs: mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZNK7Hexagon5sidesEv(ptr noundef nonnull align 8 dereferenceable(8) %0) unnamed_addr #14 comdat align 2 {
  ret i32 6
}

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.smin.i32(i32, i32) #15

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.umax.i32(i32, i32) #15

attributes #0 = { mustprogress nofree noinline norecurse nosync nounwind willreturn memory(argmem: readwrite) "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_75" "target-features"="+ptx80,+sm_75" "uniform-work-group-size"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #4 = { mustprogress nofree noinline norecurse nosync nounwind willreturn memory(argmem: readwrite) "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_75" "target-features"="+ptx80,+sm_75" }
attributes #5 = { mustprogress nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #6 = { mustprogress nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #7 = { mustprogress nofree norecurse nosync nounwind willreturn memory(none) "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_75" "target-features"="+ptx80,+sm_75" }
attributes #8 = { convergent mustprogress noinline norecurse nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_75" "target-features"="+ptx80,+sm_75" "uniform-work-group-size"="true" }
attributes #9 = { mustprogress noinline norecurse nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_75" "target-features"="+ptx80,+sm_75" "uniform-work-group-size"="true" }
attributes #10 = { nocallback nounwind memory(argmem: readwrite) }
attributes #11 = { convergent mustprogress noinline norecurse nounwind "frame-pointer"="all" "no-trapping-math"="true" "nvvm.maxntid"="64" "stack-protector-buffer-size"="8" "target-cpu"="sm_75" "target-features"="+ptx80,+sm_75" "uniform-work-group-size"="true" }
attributes #12 = { convergent nocallback nounwind }
attributes #13 = { convergent nocallback nounwind memory(inaccessiblemem: readwrite) }
attributes #14 = { mustprogress nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_75" "target-features"="+ptx80,+sm_75" }
attributes #15 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #16 = { nounwind }
attributes #17 = { convergent nounwind }
attributes #18 = { convergent nounwind memory(none) }

!llvm.module.flags = !{!0, !1, !2}
!llvm.ident = !{!3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!2 = !{i32 7, !"frame-pointer", i32 2}
!3 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C++ TBAA"}
!8 = !{!9, !9, i64 0}
!9 = !{!"float", !6, i64 0}
!10 = !{!6, !6, i64 0}
!11 = !{!12, !5, i64 0}
!12 = !{!"_ZTS4Line", !5, i64 0, !5, i64 4, !6, i64 8}
!13 = !{!12, !5, i64 4}
!14 = !{!15, !15, i64 0}
!15 = !{!"long long", !6, i64 0}
!16 = !{i64 0, i64 160, !10}
!17 = !{!18, !18, i64 0}
!18 = !{!"vtable pointer", !7, i64 0}
!19 = !{!20, !20, i64 0}
!20 = !{!"any pointer", !6, i64 0}
!21 = !{!22, !22, i64 0}
!22 = !{!"p1 int", !20, i64 0}
!23 = distinct !{!23, !24}
!24 = !{!"llvm.loop.mustprogress"}
!25 = !{}
!26 = !{i64 3982}
