// Two of the functions that shading languages have.
irdl.dialect @shader {
  // The point at `t` on the line from `from` to `to`.
  irdl.operation @mix {
    %f32 = irdl.is f32
    %f64 = irdl.is f64
    %float = irdl.any_of(%f32, %f64)
    irdl.operands(from: %float, to: %float, t: %float)
    irdl.results(point: %float)
  }

  // The nearest number from 0 to 1.
  irdl.operation @saturate {
    %f32 = irdl.is f32
    %f64 = irdl.is f64
    %float = irdl.any_of(%f32, %f64)
    irdl.operands(x: %float)
    irdl.results(nearest: %float)
  }
}
