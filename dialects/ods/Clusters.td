// Clusters

def Kernel_ClusterDimOp : Kernel_AxisOp<"cluster_dim"> {
  let summary = "The blocks in a cluster";
  let description = [{
    A launch may group its blocks into clusters, which run at the same time. That needs sm_90; without it, and unless the
    launch or the kernel's `nvvm.cluster_dim` says otherwise, each block is a cluster of its own.
  }];
  let cuda = ["cooperative_groups::this_cluster().dim_blocks"];
}

def Kernel_ClusterIdOp : Kernel_AxisOp<"cluster_id"> {
  let summary = "The cluster's position in the grid";
  let description = "`block_id / cluster_dim`.";
  let cuda = ["__clusterIdx"];
}

def Kernel_ClusterBlockIdOp : Kernel_AxisOp<"cluster_block_id"> {
  let summary = "The block's position in its cluster";
  let description = "`block_id % cluster_dim`.";
  let cuda = ["__clusterRelativeBlockIdx"];
}

def Kernel_ClusterBarrierOp : Kernel_Op<"cluster_barrier", [Convergent]> {
  let summary = "Waits for the cluster's threads";
  let description = "A `barrier` across the blocks of a cluster, which orders all of their memory accesses.";
  let cuda = ["cooperative_groups::this_cluster().sync"];
  let assemblyFormat = "attr-dict";
}
