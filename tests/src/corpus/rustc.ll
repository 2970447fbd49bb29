; ModuleID = 'rustc.6d6c4dad7a96c446-cgu.0'
source_filename = "rustc.6d6c4dad7a96c446-cgu.0"
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%"core::sync::atomic::AtomicU32" = type { i32 }

; Function Attrs: nounwind memory(argmem: readwrite, inaccessiblemem: write)
define ptx_kernel void @count(ptr noundef readonly captures(none) %keys, ptr noundef captures(address_is_null) %bins, i64 noundef %length) unnamed_addr #0 {
start:
  %_3.i = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %_4.i = tail call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %_2.i = mul i32 %_3.i, %_4.i
  %_5.i = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %_1.i = add i32 %_2.i, %_5.i
  %_0.i = zext i32 %_1.i to i64
  %_9 = getelementptr inbounds nuw i32, ptr %keys, i64 %_0.i
  %_8 = load i32, ptr %_9, align 4, !noundef !2
  %_7 = zext i32 %_8 to i64
  %_13 = icmp ugt i64 %length, %_7
  br i1 %_13, label %bb2, label %bb3

bb3:                                              ; preds = %start
  tail call void @llvm.trap()
  unreachable

bb2:                                              ; preds = %start
  %_14 = getelementptr inbounds nuw %"core::sync::atomic::AtomicU32", ptr %bins, i64 %_7
  %0 = icmp ne ptr %bins, null
  tail call void @llvm.assume(i1 %0)
  %1 = atomicrmw add ptr %_14, i32 1 monotonic, align 4
  ret void
}

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: write)
define ptx_kernel void @row_dots(ptr noundef readonly captures(address_is_null) %a, ptr noundef readonly captures(address_is_null) %x, ptr noundef writeonly captures(none) %out, i64 noundef %width) unnamed_addr #1 {
start:
  %_3.i = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %_4.i = tail call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %_2.i = mul i32 %_3.i, %_4.i
  %_5.i = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %_1.i = add i32 %_2.i, %_5.i
  %_0.i = zext i32 %_1.i to i64
  %_7 = mul i64 %width, %_0.i
  %_6 = getelementptr inbounds nuw float, ptr %a, i64 %_7
  %0 = icmp ne ptr %a, null
  tail call void @llvm.assume(i1 %0)
  %1 = icmp ne ptr %x, null
  tail call void @llvm.assume(i1 %1)
  %_126.not.i = icmp eq i64 %width, 0
  br i1 %_126.not.i, label %_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_.exit, label %bb6.i.preheader

bb6.i.preheader:                                  ; preds = %start
  %xtraiter = and i64 %width, 7
  %2 = icmp ult i64 %width, 8
  br i1 %2, label %bb6.i.epil.preheader, label %bb6.i.preheader.new

bb6.i.preheader.new:                              ; preds = %bb6.i.preheader
  %unroll_iter = and i64 %width, -8
  br label %bb6.i

bb6.i:                                            ; preds = %bb6.i, %bb6.i.preheader.new
  %init.sroa.0.08.i = phi float [ 0.000000e+00, %bb6.i.preheader.new ], [ %_0.i1.i.i.7, %bb6.i ]
  %iter.sroa.0.07.i = phi i64 [ 0, %bb6.i.preheader.new ], [ %10, %bb6.i ]
  %niter = phi i64 [ 0, %bb6.i.preheader.new ], [ %niter.next.7, %bb6.i ]
  %3 = or disjoint i64 %iter.sroa.0.07.i, 1
  %_3.i.i = getelementptr inbounds nuw float, ptr %_6, i64 %iter.sroa.0.07.i
  %_3.i5.i = getelementptr inbounds nuw float, ptr %x, i64 %iter.sroa.0.07.i
  %_19.val.i = load float, ptr %_3.i.i, align 4, !noalias !3, !noundef !2
  %_21.val.i = load float, ptr %_3.i5.i, align 4, !noalias !3, !noundef !2
  %_0.i.i.i = fmul float %_19.val.i, %_21.val.i
  %_0.i1.i.i = fadd float %init.sroa.0.08.i, %_0.i.i.i
  %4 = or disjoint i64 %iter.sroa.0.07.i, 2
  %_3.i.i.1 = getelementptr inbounds nuw float, ptr %_6, i64 %3
  %_3.i5.i.1 = getelementptr inbounds nuw float, ptr %x, i64 %3
  %_19.val.i.1 = load float, ptr %_3.i.i.1, align 4, !noalias !3, !noundef !2
  %_21.val.i.1 = load float, ptr %_3.i5.i.1, align 4, !noalias !3, !noundef !2
  %_0.i.i.i.1 = fmul float %_19.val.i.1, %_21.val.i.1
  %_0.i1.i.i.1 = fadd float %_0.i1.i.i, %_0.i.i.i.1
  %5 = or disjoint i64 %iter.sroa.0.07.i, 3
  %_3.i.i.2 = getelementptr inbounds nuw float, ptr %_6, i64 %4
  %_3.i5.i.2 = getelementptr inbounds nuw float, ptr %x, i64 %4
  %_19.val.i.2 = load float, ptr %_3.i.i.2, align 4, !noalias !3, !noundef !2
  %_21.val.i.2 = load float, ptr %_3.i5.i.2, align 4, !noalias !3, !noundef !2
  %_0.i.i.i.2 = fmul float %_19.val.i.2, %_21.val.i.2
  %_0.i1.i.i.2 = fadd float %_0.i1.i.i.1, %_0.i.i.i.2
  %6 = or disjoint i64 %iter.sroa.0.07.i, 4
  %_3.i.i.3 = getelementptr inbounds nuw float, ptr %_6, i64 %5
  %_3.i5.i.3 = getelementptr inbounds nuw float, ptr %x, i64 %5
  %_19.val.i.3 = load float, ptr %_3.i.i.3, align 4, !noalias !3, !noundef !2
  %_21.val.i.3 = load float, ptr %_3.i5.i.3, align 4, !noalias !3, !noundef !2
  %_0.i.i.i.3 = fmul float %_19.val.i.3, %_21.val.i.3
  %_0.i1.i.i.3 = fadd float %_0.i1.i.i.2, %_0.i.i.i.3
  %7 = or disjoint i64 %iter.sroa.0.07.i, 5
  %_3.i.i.4 = getelementptr inbounds nuw float, ptr %_6, i64 %6
  %_3.i5.i.4 = getelementptr inbounds nuw float, ptr %x, i64 %6
  %_19.val.i.4 = load float, ptr %_3.i.i.4, align 4, !noalias !3, !noundef !2
  %_21.val.i.4 = load float, ptr %_3.i5.i.4, align 4, !noalias !3, !noundef !2
  %_0.i.i.i.4 = fmul float %_19.val.i.4, %_21.val.i.4
  %_0.i1.i.i.4 = fadd float %_0.i1.i.i.3, %_0.i.i.i.4
  %8 = or disjoint i64 %iter.sroa.0.07.i, 6
  %_3.i.i.5 = getelementptr inbounds nuw float, ptr %_6, i64 %7
  %_3.i5.i.5 = getelementptr inbounds nuw float, ptr %x, i64 %7
  %_19.val.i.5 = load float, ptr %_3.i.i.5, align 4, !noalias !3, !noundef !2
  %_21.val.i.5 = load float, ptr %_3.i5.i.5, align 4, !noalias !3, !noundef !2
  %_0.i.i.i.5 = fmul float %_19.val.i.5, %_21.val.i.5
  %_0.i1.i.i.5 = fadd float %_0.i1.i.i.4, %_0.i.i.i.5
  %9 = or disjoint i64 %iter.sroa.0.07.i, 7
  %_3.i.i.6 = getelementptr inbounds nuw float, ptr %_6, i64 %8
  %_3.i5.i.6 = getelementptr inbounds nuw float, ptr %x, i64 %8
  %_19.val.i.6 = load float, ptr %_3.i.i.6, align 4, !noalias !3, !noundef !2
  %_21.val.i.6 = load float, ptr %_3.i5.i.6, align 4, !noalias !3, !noundef !2
  %_0.i.i.i.6 = fmul float %_19.val.i.6, %_21.val.i.6
  %_0.i1.i.i.6 = fadd float %_0.i1.i.i.5, %_0.i.i.i.6
  %10 = add nuw nsw i64 %iter.sroa.0.07.i, 8
  %_3.i.i.7 = getelementptr inbounds nuw float, ptr %_6, i64 %9
  %_3.i5.i.7 = getelementptr inbounds nuw float, ptr %x, i64 %9
  %_19.val.i.7 = load float, ptr %_3.i.i.7, align 4, !noalias !3, !noundef !2
  %_21.val.i.7 = load float, ptr %_3.i5.i.7, align 4, !noalias !3, !noundef !2
  %_0.i.i.i.7 = fmul float %_19.val.i.7, %_21.val.i.7
  %_0.i1.i.i.7 = fadd float %_0.i1.i.i.6, %_0.i.i.i.7
  %niter.next.7 = add i64 %niter, 8
  %niter.ncmp.7 = icmp eq i64 %niter.next.7, %unroll_iter
  br i1 %niter.ncmp.7, label %_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_.exit.loopexit.unr-lcssa, label %bb6.i

_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_.exit.loopexit.unr-lcssa: ; preds = %bb6.i
  %lcmp.mod.not = icmp eq i64 %xtraiter, 0
  br i1 %lcmp.mod.not, label %_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_.exit, label %bb6.i.epil.preheader

bb6.i.epil.preheader:                             ; preds = %_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_.exit.loopexit.unr-lcssa, %bb6.i.preheader
  %init.sroa.0.08.i.epil.init = phi float [ 0.000000e+00, %bb6.i.preheader ], [ %_0.i1.i.i.7, %_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_.exit.loopexit.unr-lcssa ]
  %iter.sroa.0.07.i.epil.init = phi i64 [ 0, %bb6.i.preheader ], [ %10, %_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_.exit.loopexit.unr-lcssa ]
  %lcmp.mod8 = icmp ne i64 %xtraiter, 0
  tail call void @llvm.assume(i1 %lcmp.mod8)
  br label %bb6.i.epil

bb6.i.epil:                                       ; preds = %bb6.i.epil, %bb6.i.epil.preheader
  %init.sroa.0.08.i.epil = phi float [ %_0.i1.i.i.epil, %bb6.i.epil ], [ %init.sroa.0.08.i.epil.init, %bb6.i.epil.preheader ]
  %iter.sroa.0.07.i.epil = phi i64 [ %11, %bb6.i.epil ], [ %iter.sroa.0.07.i.epil.init, %bb6.i.epil.preheader ]
  %epil.iter = phi i64 [ %epil.iter.next, %bb6.i.epil ], [ 0, %bb6.i.epil.preheader ]
  %11 = add nuw nsw i64 %iter.sroa.0.07.i.epil, 1
  %_3.i.i.epil = getelementptr inbounds nuw float, ptr %_6, i64 %iter.sroa.0.07.i.epil
  %_3.i5.i.epil = getelementptr inbounds nuw float, ptr %x, i64 %iter.sroa.0.07.i.epil
  %_19.val.i.epil = load float, ptr %_3.i.i.epil, align 4, !noalias !3, !noundef !2
  %_21.val.i.epil = load float, ptr %_3.i5.i.epil, align 4, !noalias !3, !noundef !2
  %_0.i.i.i.epil = fmul float %_19.val.i.epil, %_21.val.i.epil
  %_0.i1.i.i.epil = fadd float %init.sroa.0.08.i.epil, %_0.i.i.i.epil
  %epil.iter.next = add i64 %epil.iter, 1
  %epil.iter.cmp.not = icmp eq i64 %epil.iter.next, %xtraiter
  br i1 %epil.iter.cmp.not, label %_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_.exit, label %bb6.i.epil, !llvm.loop !6

_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_.exit: ; preds = %_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_.exit.loopexit.unr-lcssa, %bb6.i.epil, %start
  %init.sroa.0.0.lcssa.i = phi float [ 0.000000e+00, %start ], [ %_0.i1.i.i.7, %_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_.exit.loopexit.unr-lcssa ], [ %_0.i1.i.i.epil, %bb6.i.epil ]
  %_13 = getelementptr inbounds nuw float, ptr %out, i64 %_0.i
  store float %init.sroa.0.0.lcssa.i, ptr %_13, align 4
  ret void
}

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite)
define ptx_kernel void @shift(ptr noundef captures(none) %x) unnamed_addr #2 {
start:
  %_3.i = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %_4.i = tail call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %_2.i = mul i32 %_3.i, %_4.i
  %_5.i = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %_1.i = add i32 %_2.i, %_5.i
  %_0.i = zext i32 %_1.i to i64
  %0 = getelementptr inbounds nuw i32, ptr %x, i64 %_0.i
  %_5 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %_4 = load i32, ptr %_5, align 4, !noundef !2
  %1 = tail call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %_4, i32 3)
  %_12.1 = extractvalue { i32, i1 } %1, 1
  %_12.0 = extractvalue { i32, i1 } %1, 0
  %_2.sroa.0.0 = select i1 %_12.1, i32 -1, i32 %_12.0, !prof !8
  store i32 %_2.sroa.0.0, ptr %0, align 4
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 2147483647) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() unnamed_addr #3

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 1, 1025) i32 @llvm.nvvm.read.ptx.sreg.ntid.x() unnamed_addr #3

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x() unnamed_addr #3

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write)
declare void @llvm.assume(i1 noundef) #4

; Function Attrs: cold noreturn nounwind memory(inaccessiblemem: write)
declare void @llvm.trap() #5

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare { i32, i1 } @llvm.smul.with.overflow.i32(i32, i32) #6

attributes #0 = { nounwind memory(argmem: readwrite, inaccessiblemem: write) "target-cpu"="sm_30" }
attributes #1 = { nofree norecurse nosync nounwind memory(argmem: readwrite, inaccessiblemem: write) "target-cpu"="sm_30" }
attributes #2 = { mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite) "target-cpu"="sm_30" }
attributes #3 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #4 = { mustprogress nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write) }
attributes #5 = { cold noreturn nounwind memory(inaccessiblemem: write) }
attributes #6 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!0}
!llvm.ident = !{!1}

!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{!"rustc version 1.95.0 (59807616e 2026-04-14)"}
!2 = !{}
!3 = !{!4}
!4 = distinct !{!4, !5, !"_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_: %self"}
!5 = distinct !{!5, !"_RINvXs2_NtNtNtCs1peUGmbrgHn_4core4iter8adapters3zipINtB6_3ZipINtNtNtBc_5slice4iter4IterfEBX_EINtB6_7ZipImplBX_BX_E4foldfNCINvNtB8_3map8map_foldTRfB2i_EffNCNvCs9osikEydlC4_5rustc8row_dots0NCB2t_s_0E0EB2v_"}
!6 = distinct !{!6, !7}
!7 = !{!"llvm.loop.unroll.disable"}
!8 = !{!"branch_weights", !"expected", i32 1, i32 2000}
