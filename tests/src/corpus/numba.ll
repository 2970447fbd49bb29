; What numba-cuda gives libNVVM for this kernel on float32[:, ::1] and float32[::1], with its mangled names shortened.
;
;   def row_sums(a, out):
;       partial = cuda.shared.array(32, float32)
;       t, total = cuda.threadIdx.x, float32(0)
;       for j in range(t, a.shape[1], 32):
;           total += a[cuda.blockIdx.x, j]
;       partial[t] = total
;       cuda.syncthreads()
;       if t < 4:
;           cuda.atomic.add(out, cuda.blockIdx.x, partial[t] + partial[t + 4])

; ModuleID = "row_sums$1"
target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
@"environment" = common global i8* null
define void @"row_sums"(i8* %"a.0", i8* %"a.1", i64 %"a.2", i64 %"a.3", float* %"a.4", i64 %"a.5.0", i64 %"a.5.1", i64 %"a.6.0", i64 %"a.6.1", i8* %"out.0", i8* %"out.1", i64 %"out.2", i64 %"out.3", float* %"out.4", i64 %"out.5.0", i64 %"out.6.0")
{
entry:
  %"inserted.meminfo" = insertvalue {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} undef, i8* %"a.0", 0
  %"inserted.parent" = insertvalue {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} %"inserted.meminfo", i8* %"a.1", 1
  %"inserted.nitems" = insertvalue {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} %"inserted.parent", i64 %"a.2", 2
  %"inserted.itemsize" = insertvalue {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} %"inserted.nitems", i64 %"a.3", 3
  %"inserted.data" = insertvalue {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} %"inserted.itemsize", float* %"a.4", 4
  %".19" = insertvalue [2 x i64] undef, i64 %"a.5.0", 0
  %".20" = insertvalue [2 x i64] %".19", i64 %"a.5.1", 1
  %"inserted.shape" = insertvalue {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} %"inserted.data", [2 x i64] %".20", 5
  %".21" = insertvalue [2 x i64] undef, i64 %"a.6.0", 0
  %".22" = insertvalue [2 x i64] %".21", i64 %"a.6.1", 1
  %"inserted.strides" = insertvalue {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} %"inserted.shape", [2 x i64] %".22", 6
  %"inserted.meminfo.1" = insertvalue {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} undef, i8* %"out.0", 0
  %"inserted.parent.1" = insertvalue {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %"inserted.meminfo.1", i8* %"out.1", 1
  %"inserted.nitems.1" = insertvalue {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %"inserted.parent.1", i64 %"out.2", 2
  %"inserted.itemsize.1" = insertvalue {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %"inserted.nitems.1", i64 %"out.3", 3
  %"inserted.data.1" = insertvalue {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %"inserted.itemsize.1", float* %"out.4", 4
  %".23" = insertvalue [1 x i64] undef, i64 %"out.5.0", 0
  %"inserted.shape.1" = insertvalue {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %"inserted.data.1", [1 x i64] %".23", 5
  %".24" = insertvalue [1 x i64] undef, i64 %"out.6.0", 0
  %"inserted.strides.1" = insertvalue {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %"inserted.shape.1", [1 x i64] %".24", 6
  %"a" = alloca {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}
  store {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %"a"
  %"out" = alloca {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"out"
  %".29" = alloca {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".29"
  %"partial" = alloca {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"partial"
  %"total.2" = alloca float
  store float 0.0, float* %"total.2"
  %"t" = alloca i32
  store i32 0, i32* %"t"
  %".72" = alloca {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}
  store {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".72"
  %".86" = alloca {i64, i64, i64}
  store {i64, i64, i64} zeroinitializer, {i64, i64, i64}* %".86"
  %".96" = alloca {i64, i64, i64}
  store {i64, i64, i64} zeroinitializer, {i64, i64, i64}* %".96"
  %".100" = alloca {i64*, i64, i64, i64*}
  store {i64*, i64, i64, i64*} zeroinitializer, {i64*, i64, i64, i64*}* %".100"
  %".109" = alloca i64
  store i64 0, i64* %".109"
  %".112" = alloca i64
  store i64 0, i64* %".112"
  %"$phi198.0" = alloca {i64*, i64, i64, i64*}
  store {i64*, i64, i64, i64*} zeroinitializer, {i64*, i64, i64, i64*}* %"$phi198.0"
  %".151" = alloca {i64, i1}
  store {i64, i1} zeroinitializer, {i64, i1}* %".151"
  %".154" = alloca {i64*, i64, i64, i64*}
  store {i64*, i64, i64, i64*} zeroinitializer, {i64*, i64, i64, i64*}* %".154"
  %".180" = alloca {i64, i1}
  store {i64, i1} zeroinitializer, {i64, i1}* %".180"
  %".186" = alloca {i64, i1}
  store {i64, i1} zeroinitializer, {i64, i1}* %".186"
  %"$198for_iter.3" = alloca i1
  store i1 0, i1* %"$198for_iter.3"
  %"$phi200.1" = alloca i64
  store i64 0, i64* %"$phi200.1"
  %".220" = alloca {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}
  store {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".220"
  %".284" = alloca {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".284"
  %"$318pred" = alloca i1
  store i1 0, i1* %"$318pred"
  %".336" = alloca {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".336"
  %".371" = alloca {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".371"
  %".405" = alloca {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".405"
  br label %"B0"
B0:
  store {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} %"inserted.strides", {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %"a"
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %"inserted.strides.1", {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"out"
  %"generic" = addrspacecast [32 x float] addrspace(3)* @"_cudapy_smem_1" to i8*
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".29"
  %".32" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".29", i32 0, i32 4
  %".33" = load float*, float** %".32"
  %".34" = bitcast i8* %"generic" to float*
  %".35" = insertvalue [1 x i64] undef, i64 32, 0
  %".36" = insertvalue [1 x i64] undef, i64 4, 0
  %".37" = extractvalue [1 x i64] %".35", 0
  %".38" = mul nsw i64 1, %".37"
  %".39" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".29", i32 0, i32 5
  store [1 x i64] %".35", [1 x i64]* %".39"
  %".41" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".29", i32 0, i32 6
  store [1 x i64] %".36", [1 x i64]* %".41"
  %".43" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".29", i32 0, i32 4
  store float* %".34", float** %".43"
  %".45" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".29", i32 0, i32 3
  store i64 4, i64* %".45"
  %".47" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".29", i32 0, i32 0
  store i8* null, i8** %".47"
  %".49" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".29", i32 0, i32 1
  store i8* null, i8** %".49"
  %".51" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".29", i32 0, i32 2
  store i64 %".38", i64* %".51"
  %".53" = load {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".29"
  %".55" = load {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"partial"
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %".53", {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"partial"
  %".57" = call i32 @"llvm.nvvm.read.ptx.sreg.tid.x"()
  %".58" = call i32 @"llvm.nvvm.read.ptx.sreg.tid.y"()
  %".59" = call i32 @"llvm.nvvm.read.ptx.sreg.tid.z"()
  %".60" = insertvalue {i32, i32, i32} undef, i32 %".57", 0
  %".61" = insertvalue {i32, i32, i32} %".60", i32 %".58", 1
  %".62" = insertvalue {i32, i32, i32} %".61", i32 %".59", 2
  %".63" = extractvalue {i32, i32, i32} %".62", 0
  %".64" = sitofp i64 0 to float
  %".66" = load float, float* %"total.2"
  store float %".64", float* %"total.2"
  %".69" = load i32, i32* %"t"
  store i32 %".63", i32* %"t"
  %".71" = load {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %"a"
  store {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".72"
  store {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} %".71", {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".72"
  %".76" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".72", i32 0, i32 5
  %".77" = getelementptr inbounds [2 x i64], [2 x i64]* %".76", i32 0, i32 0
  %".78" = load i64, i64* %".77", !range !1
  %".79" = getelementptr inbounds [2 x i64], [2 x i64]* %".76", i32 0, i32 1
  %".80" = load i64, i64* %".79", !range !1
  %".81" = insertvalue [2 x i64] undef, i64 %".78", 0
  %".82" = insertvalue [2 x i64] %".81", i64 %".80", 1
  %".83" = extractvalue [2 x i64] %".82", 1
  %".84" = load i32, i32* %"t"
  %".85" = sext i32 %".84" to i64
  store {i64, i64, i64} zeroinitializer, {i64, i64, i64}* %".86"
  %".89" = getelementptr inbounds {i64, i64, i64}, {i64, i64, i64}* %".86", i32 0, i32 0
  store i64 %".85", i64* %".89"
  %".91" = getelementptr inbounds {i64, i64, i64}, {i64, i64, i64}* %".86", i32 0, i32 1
  store i64 %".83", i64* %".91"
  %".93" = getelementptr inbounds {i64, i64, i64}, {i64, i64, i64}* %".86", i32 0, i32 2
  store i64 32, i64* %".93"
  %".95" = load {i64, i64, i64}, {i64, i64, i64}* %".86"
  store {i64, i64, i64} zeroinitializer, {i64, i64, i64}* %".96"
  store {i64, i64, i64} %".95", {i64, i64, i64}* %".96"
  store {i64*, i64, i64, i64*} zeroinitializer, {i64*, i64, i64, i64*}* %".100"
  %".103" = getelementptr inbounds {i64, i64, i64}, {i64, i64, i64}* %".96", i32 0, i32 0
  %".104" = load i64, i64* %".103"
  %".105" = getelementptr inbounds {i64, i64, i64}, {i64, i64, i64}* %".96", i32 0, i32 1
  %".106" = load i64, i64* %".105"
  %".107" = getelementptr inbounds {i64, i64, i64}, {i64, i64, i64}* %".96", i32 0, i32 2
  %".108" = load i64, i64* %".107"
  store i64 %".104", i64* %".109"
  %".114" = getelementptr inbounds {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %".100", i32 0, i32 0
  store i64* %".109", i64** %".114"
  %".116" = getelementptr inbounds {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %".100", i32 0, i32 1
  store i64 %".106", i64* %".116"
  %".118" = getelementptr inbounds {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %".100", i32 0, i32 2
  store i64 %".108", i64* %".118"
  %".120" = getelementptr inbounds {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %".100", i32 0, i32 3
  store i64* %".112", i64** %".120"
  %".122" = sub i64 %".106", %".104"
  %".123" = icmp sgt i64 %".122", 0
  %".124" = icmp sgt i64 %".108", 0
  %".125" = xor i1 %".123", %".124"
  %".126" = icmp eq i64 %".108", 0
  br i1 %".126", label %"B0.if", label %"B0.endif", !prof !2
B198:
  %".150" = load {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %"$phi198.0"
  store {i64, i1} zeroinitializer, {i64, i1}* %".151"
  store {i64*, i64, i64, i64*} zeroinitializer, {i64*, i64, i64, i64*}* %".154"
  store {i64*, i64, i64, i64*} %".150", {i64*, i64, i64, i64*}* %".154"
  %".158" = getelementptr inbounds {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %".154", i32 0, i32 3
  %".159" = load i64*, i64** %".158"
  %".160" = load i64, i64* %".159"
  %".161" = icmp sgt i64 %".160", 0
  %".162" = getelementptr inbounds {i64, i1}, {i64, i1}* %".151", i32 0, i32 1
  store i1 %".161", i1* %".162"
  br i1 %".161", label %"B198.if", label %"B198.endif"
B200:
  %".200" = load i1, i1* %"$198for_iter.3"
  store i1 0, i1* %"$198for_iter.3"
  %".202" = load i64, i64* %"$phi200.1"
  %".203" = load i64, i64* %"$phi200.1"
  store i64 0, i64* %"$phi200.1"
  %".205" = call i32 @"llvm.nvvm.read.ptx.sreg.ctaid.x"()
  %".206" = call i32 @"llvm.nvvm.read.ptx.sreg.ctaid.y"()
  %".207" = call i32 @"llvm.nvvm.read.ptx.sreg.ctaid.z"()
  %".208" = insertvalue {i32, i32, i32} undef, i32 %".205", 0
  %".209" = insertvalue {i32, i32, i32} %".208", i32 %".206", 1
  %".210" = insertvalue {i32, i32, i32} %".209", i32 %".207", 2
  %".211" = extractvalue {i32, i32, i32} %".210", 0
  %".212" = insertvalue {i32, i64} undef, i32 %".211", 0
  %".213" = insertvalue {i32, i64} %".212", i64 %".202", 1
  %".214" = load {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %"a"
  %".215" = extractvalue {i32, i64} %".213", 0
  %".216" = extractvalue {i32, i64} %".213", 1
  %".217" = sext i32 %".215" to i64
  %".218" = insertvalue [2 x i64] undef, i64 %".217", 0
  %".219" = insertvalue [2 x i64] %".218", i64 %".216", 1
  store {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".220"
  store {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} %".214", {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".220"
  %".224" = extractvalue [2 x i64] %".219", 0
  %".225" = extractvalue [2 x i64] %".219", 1
  %".226" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".220", i32 0, i32 5
  %".227" = getelementptr inbounds [2 x i64], [2 x i64]* %".226", i32 0, i32 0
  %".228" = load i64, i64* %".227", !range !1
  %".229" = getelementptr inbounds [2 x i64], [2 x i64]* %".226", i32 0, i32 1
  %".230" = load i64, i64* %".229", !range !1
  %".231" = insertvalue [2 x i64] undef, i64 %".228", 0
  %".232" = insertvalue [2 x i64] %".231", i64 %".230", 1
  %".233" = extractvalue [2 x i64] %".232", 0
  %".234" = extractvalue [2 x i64] %".232", 1
  %".235" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".220", i32 0, i32 6
  %".236" = load [2 x i64], [2 x i64]* %".235"
  %".237" = extractvalue [2 x i64] %".236", 0
  %".238" = extractvalue [2 x i64] %".236", 1
  %".239" = icmp slt i64 %".224", 0
  %".240" = add i64 %".224", %".233"
  %".241" = select  i1 %".239", i64 %".240", i64 %".224"
  %".242" = icmp slt i64 %".225", 0
  %".243" = add i64 %".225", %".234"
  %".244" = select  i1 %".242", i64 %".243", i64 %".225"
  %".245" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".220", i32 0, i32 5
  %".246" = getelementptr inbounds [2 x i64], [2 x i64]* %".245", i32 0, i32 0
  %".247" = load i64, i64* %".246", !range !1
  %".248" = getelementptr inbounds [2 x i64], [2 x i64]* %".245", i32 0, i32 1
  %".249" = load i64, i64* %".248", !range !1
  %".250" = insertvalue [2 x i64] undef, i64 %".247", 0
  %".251" = insertvalue [2 x i64] %".250", i64 %".249", 1
  %".252" = extractvalue [2 x i64] %".251", 0
  %".253" = extractvalue [2 x i64] %".251", 1
  %".254" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".220", i32 0, i32 6
  %".255" = load [2 x i64], [2 x i64]* %".254"
  %".256" = extractvalue [2 x i64] %".255", 0
  %".257" = extractvalue [2 x i64] %".255", 1
  %".258" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %".220", i32 0, i32 4
  %".259" = load float*, float** %".258"
  %".260" = mul i64 1, %".253"
  %".261" = mul i64 %".241", %".260"
  %".262" = add i64 0, %".261"
  %".263" = mul i64 %".244", 1
  %".264" = add i64 %".262", %".263"
  %".265" = getelementptr float, float* %".259", i64 %".264"
  %".266" = load float, float* %".265"
  %".267" = load float, float* %"total.2"
  %".268" = fadd float %".267", %".266"
  %".269" = load float, float* %"total.2"
  store float %".268", float* %"total.2"
  br label %"B198"
B260:
  %".272" = load {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %"a"
  store {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [2 x i64], [2 x i64]}* %"a"
  %".274" = load i64, i64* %"$phi200.1"
  store i64 0, i64* %"$phi200.1"
  %".276" = load {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %"$phi198.0"
  store {i64*, i64, i64, i64*} zeroinitializer, {i64*, i64, i64, i64*}* %"$phi198.0"
  %".278" = load i1, i1* %"$198for_iter.3"
  store i1 0, i1* %"$198for_iter.3"
  %".280" = load {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"partial"
  %".281" = load float, float* %"total.2"
  %".282" = load i32, i32* %"t"
  %".283" = sext i32 %".282" to i64
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".284"
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %".280", {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".284"
  %".288" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".284", i32 0, i32 5
  %".289" = getelementptr inbounds [1 x i64], [1 x i64]* %".288", i32 0, i32 0
  %".290" = load i64, i64* %".289", !range !1
  %".291" = insertvalue [1 x i64] undef, i64 %".290", 0
  %".292" = extractvalue [1 x i64] %".291", 0
  %".293" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".284", i32 0, i32 6
  %".294" = load [1 x i64], [1 x i64]* %".293"
  %".295" = extractvalue [1 x i64] %".294", 0
  %".296" = icmp slt i64 %".283", 0
  %".297" = add i64 %".283", %".292"
  %".298" = select  i1 %".296", i64 %".297", i64 %".283"
  %".299" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".284", i32 0, i32 5
  %".300" = getelementptr inbounds [1 x i64], [1 x i64]* %".299", i32 0, i32 0
  %".301" = load i64, i64* %".300", !range !1
  %".302" = insertvalue [1 x i64] undef, i64 %".301", 0
  %".303" = extractvalue [1 x i64] %".302", 0
  %".304" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".284", i32 0, i32 6
  %".305" = load [1 x i64], [1 x i64]* %".304"
  %".306" = extractvalue [1 x i64] %".305", 0
  %".307" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".284", i32 0, i32 4
  %".308" = load float*, float** %".307"
  %".309" = mul i64 %".298", 1
  %".310" = add i64 0, %".309"
  %".311" = getelementptr float, float* %".308", i64 %".310"
  store float %".281", float* %".311"
  %".313" = load float, float* %"total.2"
  store float 0.0, float* %"total.2"
  call void @"llvm.nvvm.barrier0"()
  %".316" = load i32, i32* %"t"
  %".317" = sext i32 %".316" to i64
  %".318" = icmp slt i64 %".317", 4
  %".320" = load i1, i1* %"$318pred"
  store i1 %".318", i1* %"$318pred"
  %".322" = load i1, i1* %"$318pred"
  br i1 %".322", label %"B320", label %"B456"
B320:
  %".324" = load i1, i1* %"$318pred"
  store i1 0, i1* %"$318pred"
  %".326" = call i32 @"llvm.nvvm.read.ptx.sreg.ctaid.x"()
  %".327" = call i32 @"llvm.nvvm.read.ptx.sreg.ctaid.y"()
  %".328" = call i32 @"llvm.nvvm.read.ptx.sreg.ctaid.z"()
  %".329" = insertvalue {i32, i32, i32} undef, i32 %".326", 0
  %".330" = insertvalue {i32, i32, i32} %".329", i32 %".327", 1
  %".331" = insertvalue {i32, i32, i32} %".330", i32 %".328", 2
  %".332" = extractvalue {i32, i32, i32} %".331", 0
  %".333" = load {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"partial"
  %".334" = load i32, i32* %"t"
  %".335" = sext i32 %".334" to i64
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".336"
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %".333", {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".336"
  %".340" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".336", i32 0, i32 5
  %".341" = getelementptr inbounds [1 x i64], [1 x i64]* %".340", i32 0, i32 0
  %".342" = load i64, i64* %".341", !range !1
  %".343" = insertvalue [1 x i64] undef, i64 %".342", 0
  %".344" = extractvalue [1 x i64] %".343", 0
  %".345" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".336", i32 0, i32 6
  %".346" = load [1 x i64], [1 x i64]* %".345"
  %".347" = extractvalue [1 x i64] %".346", 0
  %".348" = icmp slt i64 %".335", 0
  %".349" = add i64 %".335", %".344"
  %".350" = select  i1 %".348", i64 %".349", i64 %".335"
  %".351" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".336", i32 0, i32 5
  %".352" = getelementptr inbounds [1 x i64], [1 x i64]* %".351", i32 0, i32 0
  %".353" = load i64, i64* %".352", !range !1
  %".354" = insertvalue [1 x i64] undef, i64 %".353", 0
  %".355" = extractvalue [1 x i64] %".354", 0
  %".356" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".336", i32 0, i32 6
  %".357" = load [1 x i64], [1 x i64]* %".356"
  %".358" = extractvalue [1 x i64] %".357", 0
  %".359" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".336", i32 0, i32 4
  %".360" = load float*, float** %".359"
  %".361" = mul i64 %".350", 1
  %".362" = add i64 0, %".361"
  %".363" = getelementptr float, float* %".360", i64 %".362"
  %".364" = load float, float* %".363"
  %".365" = load i32, i32* %"t"
  %".366" = sext i32 %".365" to i64
  %".367" = add nsw i64 %".366", 4
  %".368" = load i32, i32* %"t"
  store i32 0, i32* %"t"
  %".370" = load {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"partial"
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".371"
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %".370", {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".371"
  %".375" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".371", i32 0, i32 5
  %".376" = getelementptr inbounds [1 x i64], [1 x i64]* %".375", i32 0, i32 0
  %".377" = load i64, i64* %".376", !range !1
  %".378" = insertvalue [1 x i64] undef, i64 %".377", 0
  %".379" = extractvalue [1 x i64] %".378", 0
  %".380" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".371", i32 0, i32 6
  %".381" = load [1 x i64], [1 x i64]* %".380"
  %".382" = extractvalue [1 x i64] %".381", 0
  %".383" = icmp slt i64 %".367", 0
  %".384" = add i64 %".367", %".379"
  %".385" = select  i1 %".383", i64 %".384", i64 %".367"
  %".386" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".371", i32 0, i32 5
  %".387" = getelementptr inbounds [1 x i64], [1 x i64]* %".386", i32 0, i32 0
  %".388" = load i64, i64* %".387", !range !1
  %".389" = insertvalue [1 x i64] undef, i64 %".388", 0
  %".390" = extractvalue [1 x i64] %".389", 0
  %".391" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".371", i32 0, i32 6
  %".392" = load [1 x i64], [1 x i64]* %".391"
  %".393" = extractvalue [1 x i64] %".392", 0
  %".394" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".371", i32 0, i32 4
  %".395" = load float*, float** %".394"
  %".396" = mul i64 %".385", 1
  %".397" = add i64 0, %".396"
  %".398" = getelementptr float, float* %".395", i64 %".397"
  %".399" = load float, float* %".398"
  %".400" = load {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"partial"
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"partial"
  %".402" = fadd float %".364", %".399"
  %".403" = load {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"out"
  %".404" = sext i32 %".332" to i64
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".405"
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} %".403", {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".405"
  %".409" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".405", i32 0, i32 5
  %".410" = getelementptr inbounds [1 x i64], [1 x i64]* %".409", i32 0, i32 0
  %".411" = load i64, i64* %".410", !range !1
  %".412" = insertvalue [1 x i64] undef, i64 %".411", 0
  %".413" = extractvalue [1 x i64] %".412", 0
  %".414" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".405", i32 0, i32 6
  %".415" = load [1 x i64], [1 x i64]* %".414"
  %".416" = extractvalue [1 x i64] %".415", 0
  %".417" = getelementptr inbounds {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %".405", i32 0, i32 4
  %".418" = load float*, float** %".417"
  %".419" = icmp slt i64 %".404", 0
  %".420" = add i64 %".413", %".404"
  %".421" = select  i1 %".419", i64 %".420", i64 %".404"
  %".422" = mul i64 %".421", 1
  %".423" = add i64 0, %".422"
  %".424" = getelementptr float, float* %".418", i64 %".423"
  %".425" = call float @"llvm.nvvm.atomic.load.add.f32.p0f32"(float* %".424", float %".402")
  %".426" = load {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"out"
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"out"
  ret void
B456:
  %".430" = load i32, i32* %"t"
  store i32 0, i32* %"t"
  %".432" = load {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"partial"
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"partial"
  %".434" = load {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"out"
  store {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]} zeroinitializer, {i8*, i8*, i64, i64, float*, [1 x i64], [1 x i64]}* %"out"
  %".436" = load i1, i1* %"$318pred"
  store i1 0, i1* %"$318pred"
  ret void
B0.if:
  ret void
B0.endif:
  br i1 %".125", label %"B0.endif.if", label %"B0.endif.else"
B0.endif.if:
  %".130" = getelementptr inbounds {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %".100", i32 0, i32 3
  %".131" = load i64*, i64** %".130"
  store i64 0, i64* %".131"
  br label %"B0.endif.endif"
B0.endif.else:
  %".134" = srem i64 %".122", %".108"
  %".135" = sub i64 0, %".134"
  %".136" = select  i1 %".123", i64 %".134", i64 %".135"
  %".137" = icmp sgt i64 %".136", 0
  %".138" = sdiv i64 %".122", %".108"
  %".139" = select  i1 %".137", i64 1, i64 0
  %".140" = add i64 %".138", %".139"
  %".141" = getelementptr inbounds {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %".100", i32 0, i32 3
  %".142" = load i64*, i64** %".141"
  store i64 %".140", i64* %".142"
  br label %"B0.endif.endif"
B0.endif.endif:
  %".145" = load {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %".100"
  %".147" = load {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %"$phi198.0"
  store {i64*, i64, i64, i64*} %".145", {i64*, i64, i64, i64*}* %"$phi198.0"
  br label %"B198"
B198.if:
  %".165" = getelementptr inbounds {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %".154", i32 0, i32 0
  %".166" = load i64*, i64** %".165"
  %".167" = load i64, i64* %".166"
  %".168" = getelementptr inbounds {i64, i1}, {i64, i1}* %".151", i32 0, i32 0
  store i64 %".167", i64* %".168"
  %".170" = sub nsw i64 %".160", 1
  store i64 %".170", i64* %".159"
  %".172" = getelementptr inbounds {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %".154", i32 0, i32 2
  %".173" = load i64, i64* %".172"
  %".174" = add i64 %".167", %".173"
  %".175" = getelementptr inbounds {i64*, i64, i64, i64*}, {i64*, i64, i64, i64*}* %".154", i32 0, i32 0
  %".176" = load i64*, i64** %".175"
  store i64 %".174", i64* %".176"
  br label %"B198.endif"
B198.endif:
  %".179" = load {i64, i1}, {i64, i1}* %".151"
  store {i64, i1} zeroinitializer, {i64, i1}* %".180"
  store {i64, i1} %".179", {i64, i1}* %".180"
  %".184" = getelementptr inbounds {i64, i1}, {i64, i1}* %".180", i32 0, i32 0
  %".185" = load i64, i64* %".184"
  store {i64, i1} zeroinitializer, {i64, i1}* %".186"
  store {i64, i1} %".179", {i64, i1}* %".186"
  %".190" = getelementptr inbounds {i64, i1}, {i64, i1}* %".186", i32 0, i32 1
  %".191" = load i1, i1* %".190"
  %".193" = load i1, i1* %"$198for_iter.3"
  store i1 %".191", i1* %"$198for_iter.3"
  %".196" = load i64, i64* %"$phi200.1"
  store i64 %".185", i64* %"$phi200.1"
  %".198" = load i1, i1* %"$198for_iter.3"
  br i1 %".198", label %"B200", label %"B260"
}
@"_cudapy_smem_1" = addrspace(3) global [32 x float] undef, align 4
declare i32 @"llvm.nvvm.read.ptx.sreg.tid.x"()
declare i32 @"llvm.nvvm.read.ptx.sreg.tid.y"()
declare i32 @"llvm.nvvm.read.ptx.sreg.tid.z"()
declare i32 @"llvm.nvvm.read.ptx.sreg.ctaid.x"()
declare i32 @"llvm.nvvm.read.ptx.sreg.ctaid.y"()
declare i32 @"llvm.nvvm.read.ptx.sreg.ctaid.z"()
declare void @"llvm.nvvm.barrier0"()
declare float @"llvm.nvvm.atomic.load.add.f32.p0f32"(float* %".1", float %".2")
@"llvm.used" = appending global [1 x i8*] [i8* bitcast (void (i8*, i8*, i64, i64, float*, i64, i64, i64, i64, i8*, i8*, i64, i64, float*, i64, i64)* @"row_sums" to i8*)], section "llvm.metadata"
!nvvmir.version = !{ !0 }
!nvvm.annotations = !{ !3 }
!0 = !{ i32 2, i32 0, i32 3, i32 2 }
!1 = !{ i64 0, i64 9223372036854775807 }
!2 = !{ !"branch_weights", i32 1, i32 99 }
!3 = !{ void (i8*, i8*, i64, i64, float*, i64, i64, i64, i64, i8*, i8*, i64, i64, float*, i64, i64)* @"row_sums", !"kernel", i32 1 }
