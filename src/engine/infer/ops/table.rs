//! Everything that we know about an op beyond its signature. An op is in one entry, or in none.

use super::{Agnostic as A, CpuKernel, Deciding, Freedom, LayoutRule, LiftRule as L, Need, Sensitive as S};
use crate::engine::{
    infer::{
        Rule,
        shape_rules::{
            control, convolution, elementwise, gathering, image, joining, math, parsing, reshaping, sequences, slicing,
            state,
        },
    },
    ir::{DType, proto::OpDef, shape::UNKNOWN},
};

pub struct Entry {
    ops: &'static str,
    pub shape: Rule,
    pub layout: Option<LayoutRule>,
    /// Only the optimal strategy follows the layout rule.
    pub is_beyond_grappler: bool,
    pub lift: Option<L>,
}

const fn ops(ops: &'static str, shape: Rule) -> Entry {
    Entry { ops, shape, layout: None, is_beyond_grappler: false, lift: None }
}

impl Entry {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.ops.split_ascii_whitespace()
    }

    const fn sensitive(self, rule: S) -> Self {
        Self { layout: Some(LayoutRule::Sensitive(rule)), ..self }
    }

    const fn lifts(self, rule: L) -> Self {
        Self { lift: Some(rule), ..self }
    }

    const fn beyond_grappler(self) -> Self {
        Self { is_beyond_grappler: true, ..self }
    }

    const fn agnostic(self, rule: A) -> Self {
        Self { layout: Some(LayoutRule::Agnostic(rule)), ..self }
    }
}

/// Covers the hundreds of ops that make a dataset or open a resource.
pub fn rule_by_signature(op: &OpDef) -> Option<Rule> {
    let [output] = op.output_arg.as_slice() else { return None };
    let is_one = |dtype: DType| output.r#type == dtype.number() && output.number_attr.is_empty();
    let is_dataset = is_one(DType::VARIANT) && output.name == "handle" && op.name.contains("Dataset");
    (is_dataset || is_one(DType::RESOURCE) && op.input_arg.is_empty()).then_some(SCALARS)
}

const N: i64 = UNKNOWN;
const SCALARS: Rule = |site| site.set_all([]);
const VECTORS: Rule = |site| site.set_all([N]);

pub static ENTRIES: &[Entry] = &[
    // Sources and state.
    ops("Const HostConst", state::constant),
    ops("Placeholder", state::placeholder),
    ops("PlaceholderV2 PlaceholderWithDefault ImmutableConst", state::declared),
    ops("VariableV2 NGraphVariable TemporaryVariable", state::variable),
    ops("Variable", state::legacy_variable),
    ops("_Arg _DeviceArg", state::argument),
    ops("VarHandleOp", state::variable_handle),
    ops("ReadVariableOp", state::read_handle),
    ops("VariableShape", state::variable_shape),
    ops("Assign", state::assign),
    ops("AssignAdd AssignSub", elementwise::alike),
    ops(
        "ApplyAdaMax ApplyAdadelta ApplyAdagrad ApplyAdagradDA ApplyAdagradV2 ApplyAdam ApplyAddSign \
         ApplyCenteredRMSProp ApplyFtrl ApplyFtrlV2 ApplyGradientDescent ApplyMomentum ApplyPowerSign \
         ApplyProximalAdagrad ApplyProximalGradientDescent ApplyRMSProp SparseApplyAdadelta SparseApplyAdagrad \
         SparseApplyAdagradDA SparseApplyAdagradV2 SparseApplyCenteredRMSProp SparseApplyFtrl SparseApplyFtrlV2 \
         SparseApplyMomentum SparseApplyProximalAdagrad SparseApplyProximalGradientDescent SparseApplyRMSProp \
         ScatterAdd ScatterDiv ScatterMax ScatterMin ScatterMul ScatterSub ScatterUpdate ScatterNdAdd ScatterNdSub \
         ScatterNdUpdate ScatterNdNonAliasingAdd TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub \
         TensorScatterUpdate StridedSliceAssign TensorStridedSliceUpdate InplaceAdd InplaceSub InplaceUpdate \
         DestroyTemporaryVariable",
        elementwise::same_shape,
    ),
    ops("FIFOQueueV2 PaddingFIFOQueueV2 RandomShuffleQueueV2", state::queue),
    ops("QueueDequeueV2", state::read_handle),
    ops("QueueDequeueManyV2", |site| state::dequeue_batch(site, site.int(1))),
    ops("QueueDequeueUpToV2", |site| state::dequeue_batch(site, None)),
    ops(
        "FIFOQueue PaddingFIFOQueue RandomShuffleQueue PriorityQueue HashTable MutableHashTable Stack StackV2 \
         TensorArray TensorArrayV2 TensorArrayGrad TensorArrayGradV2 FixedLengthRecordReader IdentityReader \
         TextLineReader TFRecordReader WholeFileReader ConditionalAccumulator SparseConditionalAccumulator Barrier \
         ResourceConditionalAccumulator LMDBReader MutableDenseHashTable MutableHashTableOfTensors",
        |site| site.set(0, [2]),
    ),
    ops("StackPush StackPushV2", |site| site.alias(1, 0)),
    ops("TensorArrayV3", state::tensor_array),
    ops("TensorArrayGradV3", state::tensor_array_gradient),
    ops("TensorArrayReadV3", state::read_handle),
    ops("TensorArrayGatherV3", state::tensor_array_gather),
    ops("TensorArrayConcatV2 TensorArrayConcatV3 TensorListConcat TensorListConcatV2", |site| site.set(1, [N])),
    ops("EmptyTensorList TensorListReserve", |site| state::list(site, 0)),
    ops("TensorListFromTensor TensorListSplit", |site| state::list(site, 1)),
    ops("TensorListScatter TensorListScatterV2", |site| state::list(site, 2)),
    ops("TensorListSetItem TensorListPushBack TensorListResize TensorListScatterIntoExistingList", state::same_list),
    ops("TensorListGetItem", |site| site.set(0, state::list_element(site, 2))),
    ops("TensorListPopBack", state::list_pop),
    ops("TensorListStack", state::list_stack),
    ops("TensorListGather", state::list_gather),
    ops("HashTableV2 MutableHashTableV2", state::table),
    ops("LookupTableFindV2", state::table_find),
    ops(
        "IteratorGetNext IteratorGetNextSync MultiDeviceIteratorGetNextFromShard OptionalGetValue \
         DatasetToSingleElement ReduceDataset TRTEngineOp",
        control::listed_shapes,
    ),
    ops(
        "IsVariableInitialized VarIsInitializedOp CountUpTo ResourceCountUpTo QueueSize QueueSizeV2 QueueIsClosed \
         QueueIsClosedV2 LookupTableSize LookupTableSizeV2 MutableDenseHashTableV2 TensorArraySize TensorArraySizeV2 \
         TensorArraySizeV3 TensorArrayWrite TensorArrayWriteV2 TensorArrayWriteV3 TensorArrayScatter \
         TensorArrayScatterV2 TensorArrayScatterV3 TensorArraySplit TensorArraySplitV2 TensorArraySplitV3 \
         TensorListLength IteratorToStringHandle IteratorFromStringHandle IteratorFromStringHandleV2 \
         IteratorGetNextAsOptional MultiDeviceIteratorInit MultiDeviceIteratorToStringHandle \
         MultiDeviceIteratorFromStringHandle AnonymousIteratorV2 OptionalFromValue OptionalNone OptionalHasValue \
         DatasetCardinality DatasetToGraph DatasetToGraphV2 ShardedFilename ShardedFilespec ReadFile ReaderRead \
         ReaderReadV2 ReaderNumRecordsProduced ReaderNumRecordsProducedV2 ReaderNumWorkUnitsCompleted \
         ReaderNumWorkUnitsCompletedV2 ScalarSummary HistogramSummary ImageSummary AudioSummary AudioSummaryV2 \
         TensorSummary TensorSummaryV2 MergeSummary Timestamp MutexLock GetSessionHandle GetSessionHandleV2 \
         SerializeTensor StringFormat EncodeJpeg EncodeWav L2Loss RequantizationRange LoopCond \
         AccumulatorNumAccumulated StatelessRandomGetAlg ToBool DeviceIndex StageSize MapSize MapIncompleteSize \
         OrderedMapSize AnonymousMemoryCache AnonymousSeedGenerator AnonymousRandomSeedGenerator CompressElement \
         WrapDatasetVariant UnwrapDatasetVariant AddSparseToTensorsMap EncodeJpegVariableQuality",
        SCALARS,
    ),
    ops(
        "MatchingFiles ReaderReadUpTo ReaderReadUpToV2 Bincount HistogramFixedWidth SerializeIterator StringNGrams \
         ComputeAccidentalHits SparseSoftmax SparseAddGrad SparseSliceGrad AddManySparseToTensorsMap UnicodeEncode \
         CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2",
        VECTORS,
    ),
    ops("ListDiff", gathering::list_difference),
    ops("InvertPermutation", reshaping::invert_permutation),
    ops("RngReadAndSkip", |site| site.set(0, [3])),
    // Control flow and calls.
    ops("Identity Snapshot StopGradient PreventGradient", control::forward).agnostic(A::Unary).lifts(L::ELEMENTWISE),
    ops("GuaranteeConst CheckNumerics Enter Exit", control::forward).agnostic(A::Unary),
    ops("NextIteration", control::forward).agnostic(A::NextIteration),
    ops(
        "RefIdentity RefEnter RefExit RefNextIteration DeepCopy Print CheckNumericsV2 DebugGradientIdentity \
         DebugIdentityV2",
        control::forward,
    ),
    ops("IdentityN", control::forward_each).agnostic(A::IdentityN).lifts(L::Alike),
    ops("Switch RefSwitch _SwitchN", control::switch).agnostic(A::Switch),
    ops("Merge RefMerge _XlaMerge", control::merge).agnostic(A::Merge),
    ops("EnsureShape", control::ensure_shape).agnostic(A::EnsureShape).beyond_grappler().lifts(L::EnsureShape),
    ops("PartitionedCall StatefulPartitionedCall", control::call),
    ops("If StatelessIf Case StatelessCase", control::branch),
    ops("While StatelessWhile", control::repeat),
    ops("SymbolicGradient", control::shaped_like_inputs),
    // Elementwise ops.
    ops(
        "Abs Acos Acosh Angle Asin Asinh Atan Atanh Ceil ComplexAbs Conj Cos Cosh Digamma Elu Erf Erfc Exp Expm1 \
         FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars Floor Imag Inv IsFinite IsInf IsNan LeakyRelu Lgamma Log \
         Log1p LogicalNot Neg OnesLike Real Reciprocal Relu Relu6 Rint Round Rsqrt Selu Sigmoid Sign Sin Sinh \
         Softplus Sqrt Square Tan Tanh ZerosLike",
        elementwise::unary,
    )
    .agnostic(A::Unary)
    .lifts(L::ELEMENTWISE),
    ops("Cast", elementwise::unary).agnostic(A::Unary).lifts(L::Cast),
    ops("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4", elementwise::same_shape)
        .agnostic(A::Quantize),
    ops("Bitcast", elementwise::bitcast).agnostic(A::Bitcast).lifts(L::ELEMENTWISE),
    ops(
        "Softsign Invert PopulationCount Erfinv Ndtri Dawsn Expint FresnelCos FresnelSin Spence BesselI0 BesselI0e \
         BesselI1 BesselI1e BesselJ0 BesselJ1 BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1 Bucketize",
        elementwise::same_shape,
    )
    .agnostic(A::Unary)
    .beyond_grappler()
    .lifts(L::ELEMENTWISE),
    ops(
        "AsString StringToNumber StringToHashBucket StringToHashBucketFast StringToHashBucketStrong StringLength \
         StringLower StringUpper StringStrip RegexReplace RegexFullMatch StaticRegexReplace StaticRegexFullMatch \
         EncodeBase64 DecodeBase64 DecodeCompressed UnicodeScript UnicodeTranscode",
        elementwise::same_shape,
    )
    .lifts(L::ELEMENTWISE),
    ops("Softmax LogSoftmax RGBToHSV HSVToRGB FFT IFFT", elementwise::same_shape).lifts(L::LastAxes(1)),
    ops("ClipByValue", elementwise::same_shape).agnostic(A::Betainc).beyond_grappler().lifts(L::Clip),
    ops("Cumsum Cumprod CumulativeLogsumexp", elementwise::same_shape)
        .agnostic(A::Reverse)
        .beyond_grappler()
        .lifts(L::ALONG_AXES),
    ops(
        "RandomShuffle Reverse ReverseSequence Dequantize QuantizeAndDequantize FakeQuantWithMinMaxVarsPerChannel \
         FakeQuantWithMinMaxArgsGradient DecodeJSONExample AdjustContrast DrawBoundingBoxes DrawBoundingBoxesV2 \
         MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 FFT3D IFFT3D BiasAddV1 CrossReplicaSum CollectiveReduce \
         CollectiveReduceV2 NcclAllReduce Copy CopyHost MatrixSquareRoot MatrixExponential MatrixLogarithm \
         StatelessShuffle ScatterNdMax ScatterNdMin Dilation2DBackpropInput",
        elementwise::same_shape,
    ),
    ops("Roll", elementwise::same_shape).lifts(L::Axes { input: 2, max_rank: usize::MAX }),
    ops("AdjustContrastv2 AdjustHue AdjustSaturation", elementwise::same_shape).lifts(L::LastAxes(3)),
    ops("MatrixBandPart MatrixInverse Cholesky FFT2D IFFT2D", elementwise::same_shape).lifts(L::LastAxes(2)),
    ops(
        "EluGrad InvGrad LeakyReluGrad ReciprocalGrad Relu6Grad ReluGrad RsqrtGrad SeluGrad SigmoidGrad \
         SoftplusGrad SoftsignGrad SqrtGrad TanhGrad",
        elementwise::alike,
    )
    .agnostic(A::UnaryGradient),
    ops("AddN", elementwise::alike).agnostic(A::AddN).lifts(L::Alike),
    ops("AccumulateNV2", elementwise::alike),
    ops("Cross", elementwise::alike).lifts(L::Alike),
    ops(
        "Add AddV2 Atan2 Complex Div Equal FloorDiv Greater GreaterEqual Igamma Igammac Less LessEqual LogicalAnd \
         LogicalOr Maximum Minimum Mod Mul NotEqual Polygamma Pow RealDiv SquaredDifference Sub TruncateDiv \
         TruncateMod Zeta",
        elementwise::binary,
    )
    .agnostic(A::Binary)
    .lifts(L::BINARY),
    ops("ApproximateEqual", elementwise::binary).agnostic(A::Binary).lifts(L::Alike),
    ops(
        "FloorMod DivNoNan MulNoNan Xdivy Xlogy Xlog1py BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift \
         NextAfter IgammaGradA",
        elementwise::binary,
    )
    .agnostic(A::Binary)
    .beyond_grappler()
    .lifts(L::BINARY),
    ops("RandomGammaGrad", elementwise::binary),
    ops("Betainc", elementwise::alike_or_scalar).agnostic(A::Betainc).lifts(L::AlikeOrScalar),
    ops("StringJoin", elementwise::alike_or_scalar).lifts(L::AlikeOrScalar),
    ops("Substr", elementwise::broadcast_all).lifts(L::ScalarSettings),
    ops("Select", elementwise::select).agnostic(A::Select).lifts(L::Select),
    ops("SelectV2", elementwise::broadcast_all).agnostic(A::SelectV2).lifts(L::BINARY),
    ops("BoostedTreesBucketize", control::shaped_like_inputs),
    // Shapes as values, and values as shapes.
    ops("Shape", reshaping::shapes_of).agnostic(A::Shape).lifts(L::Shape),
    ops("ShapeN", reshaping::shapes_of).agnostic(A::ShapeN),
    ops("Size", reshaping::size).agnostic(A::Size).beyond_grappler().lifts(L::Size),
    ops("Rank", reshaping::rank).agnostic(A::Size).beyond_grappler().lifts(L::Rank),
    ops("BroadcastArgs", reshaping::broadcast_args),
    ops("BroadcastGradientArgs", reshaping::broadcast_gradient_args),
    ops("DataFormatVecPermute", reshaping::permute_vector),
    ops("DataFormatDimMap", reshaping::map_axes),
    ops("Range", reshaping::range),
    ops("LinSpace", |site| site.set(0, [site.size(2)])),
    ops("Fill", reshaping::fill).agnostic(A::Fill).lifts(L::Fill),
    ops(
        "RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal ParameterizedTruncatedNormal \
         StatelessRandomUniform StatelessRandomUniformV2 StatelessRandomUniformInt StatelessRandomUniformIntV2 \
         StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2 StatelessRandomNormal StatelessRandomNormalV2 \
         StatelessTruncatedNormal StatelessTruncatedNormalV2 StatelessRandomGammaV2 Empty StridedSliceGrad \
         StatelessRandomGammaV3 StatelessRandomPoisson StatelessRandomBinomial StatelessParameterizedTruncatedNormal",
        |site| site.set(0, site.spelled_shape(0)),
    ),
    ops("BroadcastTo", |site| site.set(0, site.spelled_shape(1)))
        .agnostic(A::BroadcastTo)
        .beyond_grappler()
        .lifts(L::BroadcastTo),
    ops("SparseToDense", |site| site.set(0, site.spelled_shape(1))),
    ops("ScatterNd", |site| site.set(0, site.spelled_shape(2))),
    ops("RandomGamma RandomPoisson RandomPoissonV2", |site| {
        site.set(0, [site.spelled_shape(0).dims()?, site.dims(1)?].concat().as_slice())
    }),
    ops("StatelessRandomGetKeyCounter", |site| site.set_each(&[&[1], &[2]])),
    ops("Multinomial StatelessMultinomial", |site| site.set(0, [site.ranked::<2>(0)?[0], site.size(1)])),
    // Moving data.
    ops("Reshape", reshaping::reshape).lifts(L::Reshape),
    ops("ExpandDims", reshaping::expand_dims).lifts(L::Axes { input: 1, max_rank: usize::MAX }),
    ops("Squeeze", reshaping::squeeze).agnostic(A::Squeeze).lifts(L::Squeeze),
    ops("Transpose ConjugateTranspose", reshaping::transpose).lifts(L::Transpose),
    ops("Concat", |site| joining::concat(site, 0)).agnostic(A::Concat),
    ops("ConcatV2", |site| joining::concat(site, site.input_count().checked_sub(1)?))
        .agnostic(A::ConcatV2)
        .lifts(L::Concat),
    ops("ConcatOffset", joining::concat_offset),
    ops("Pack", joining::pack).lifts(L::AxisAttr { stacked: usize::MAX }),
    ops("Unpack", joining::unpack).lifts(L::AxisAttr { stacked: 1 }),
    ops("Split", joining::split).agnostic(A::Split).lifts(L::Split { value: 1, axis: 0 }),
    ops("SplitV", joining::split_sizes).agnostic(A::SplitV).lifts(L::Split { value: 0, axis: 2 }),
    ops("Tile", joining::tile).agnostic(A::Tile).lifts(L::Tile),
    ops("Pad PadV2", |site| joining::pad(site, 1)).agnostic(A::Pad).lifts(L::Pad { max_rank: 6 }),
    ops("MirrorPad", |site| joining::pad(site, 1)).agnostic(A::Pad).lifts(L::Pad { max_rank: 5 }),
    ops("MirrorPadGrad", |site| joining::pad(site, -1)).agnostic(A::Pad),
    ops("ReverseV2", slicing::reverse).agnostic(A::Reverse).lifts(L::ALONG_AXES),
    ops("Slice", slicing::slice).agnostic(A::Slice).lifts(L::Slice),
    ops("StridedSlice", slicing::strided_slice).agnostic(A::StridedSlice).lifts(L::StridedSlice),
    ops("Gather", |site| gathering::gather(site, site.shape(0), Some(0))).lifts(L::Lookup),
    ops("GatherV2", |site| gathering::gather(site, site.shape(0), site.int(2))).lifts(L::Gather),
    ops("ResourceGather", |site| gathering::gather(site, site.held(0, 0), site.node.int_attr("batch_dims"))),
    ops("GatherNd", |site| gathering::gather_nd(site, site.shape(0))).lifts(L::Lookup),
    ops("ResourceGatherNd", |site| gathering::gather_nd(site, site.held(0, 0))),
    ops("DynamicStitch ParallelDynamicStitch", gathering::stitch),
    ops("DynamicPartition", gathering::partition),
    ops("OneHot", gathering::one_hot).lifts(L::AxisAttr { stacked: 1 }),
    ops("Where", |site| site.set(0, [N, site.shape(0).rank().map_or(N, |rank| rank as i64)])),
    ops("Unique UniqueWithCounts", |site| site.set_each(&[&[N], &site.ranked::<1>(0)?, &[N]])),
    ops("UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd", gathering::unsorted_segments),
    ops(
        "SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd SparseSegmentSum SparseSegmentMean \
         SparseSegmentSqrtN",
        |site| gathering::with_rows(site, N),
    ),
    ops(
        "SparseSegmentSumGrad SparseSegmentMeanGrad SparseSegmentSqrtNGrad SparseSegmentSumWithNumSegments \
         SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments",
        |site| gathering::with_rows(site, site.size(3)),
    ),
    ops("LowerBound UpperBound", |site| site.set(0, site.ranked::<2>(1)?)),
    // Reductions and matrices.
    ops("Sum Mean Prod Max Min All Any", math::reduce).agnostic(A::Reduce).lifts(L::ALONG_AXES),
    ops("EuclideanNorm", math::reduce).agnostic(A::Reduce).beyond_grappler().lifts(L::ALONG_AXES),
    ops("ReduceJoin", math::reduce).lifts(L::ALONG_AXES),
    ops("ArgMax ArgMin", math::position_of_extreme)
        .agnostic(A::Reduce)
        .beyond_grappler()
        .lifts(L::Axes { input: 1, max_rank: 7 }),
    ops("MatMul", math::matmul).lifts(L::MatMul),
    ops("SparseMatMul _FusedMatMul", math::matmul),
    ops("BatchMatMul", math::batch_matmul).lifts(L::Alike),
    ops("BatchMatMulV2 BatchMatMulV3", math::batch_matmul).lifts(L::Broadcast(2)),
    ops("MatrixSolve MatrixTriangularSolve", math::batch_matmul),
    ops("Einsum", math::einsum).lifts(L::Einsum),
    ops("TopK", |site| math::with_last_dim(site, site.node.int_attr("k")?)),
    ops("TopKV2", |site| math::with_last_dim(site, site.size(1))).lifts(L::LastAxes(1)),
    ops("InTopK InTopKV2", |site| site.set(0, [math::batch_of_labels(site)?])),
    ops("SoftmaxCrossEntropyWithLogits", math::cross_entropy),
    ops("SparseSoftmaxCrossEntropyWithLogits", math::sparse_cross_entropy),
    ops("MatrixDiag MatrixDiagV2 MatrixDiagV3", math::matrix_from_diagonal),
    ops("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", math::diagonal_of_matrix),
    ops("DiagPart", |site| site.set(0, &site.dims(0)?[..site.dims(0)?.len() / 2])),
    ops("NthElement", |site| site.set(0, site.dims(0)?.split_last()?.1)).lifts(L::LastAxes(1)),
    ops("Diag", |site| site.set(0, site.dims(0)?.repeat(2).as_slice())),
    ops("MatrixDeterminant", |site| site.set_all(site.dims(0)?.split_last_chunk::<2>()?.0)).lifts(L::LastAxes(2)),
    ops("LogMatrixDeterminant", |site| site.set_all(site.dims(0)?.split_last_chunk::<2>()?.0)),
    ops("RFFT", |site| math::real_fft(site, true)).lifts(L::LastAxes(1)),
    ops("RFFT2D", |site| math::real_fft(site, true)).lifts(L::LastAxes(2)),
    ops("RFFT3D", |site| math::real_fft(site, true)),
    ops("IRFFT", |site| math::real_fft(site, false)).lifts(L::LastAxes(1)),
    ops("IRFFT2D", |site| math::real_fft(site, false)).lifts(L::LastAxes(2)),
    ops("IRFFT3D", |site| math::real_fft(site, false)),
    // Convolutions, pools and batch norms.
    ops("Conv2D", convolution::conv::<4>).sensitive(S { needs: &[Need::Floating], ..S::IMAGE }).lifts(L::Images),
    ops("Conv3D", convolution::conv::<5>)
        .sensitive(S { needs: &[Need::Floating], cpu: CpuKernel::Undilated, ..S::IMAGE_5D })
        .lifts(L::Images),
    ops("_FusedConv2D", convolution::conv::<4>),
    ops("FusedConv2DBiasActivation", convolution::conv::<4>).sensitive(S { side_input: Some(3), ..S::IMAGE }),
    ops("DepthwiseConv2dNative", convolution::depthwise).sensitive(S::IMAGE).lifts(L::Images),
    ops("_FusedDepthwiseConv2dNative", convolution::depthwise),
    ops("Dilation2D", convolution::dilation).lifts(L::Images),
    ops("Conv2DBackpropInput", convolution::input_gradient).sensitive(S {
        needs: &[Need::Floating, Need::SizesVector],
        cpu: CpuKernel::Undilated,
        ..S::INPUT_GRADIENT
    }),
    ops("DepthwiseConv2dNativeBackpropInput", convolution::spelled_by::<0, 4>)
        .sensitive(S { needs: &[Need::SizesVector], ..S::INPUT_GRADIENT }),
    ops("Conv3DBackpropInputV2", convolution::spelled_by::<0, 5>).sensitive(S {
        ranks: &[5],
        cpu: CpuKernel::Undilated,
        ..S::INPUT_GRADIENT
    }),
    ops("Conv2DBackpropFilter", convolution::spelled_by::<1, 4>)
        .sensitive(S { cpu: CpuKernel::Undilated, ..S::FILTER_GRADIENT }),
    ops("DepthwiseConv2dNativeBackpropFilter", convolution::spelled_by::<1, 4>).sensitive(S::FILTER_GRADIENT),
    ops("Conv3DBackpropFilterV2", convolution::spelled_by::<1, 5>).sensitive(S {
        ranks: &[5],
        cpu: CpuKernel::Undilated,
        ..S::FILTER_GRADIENT
    }),
    ops("AvgPool MaxPool", convolution::pool::<4>).sensitive(S::IMAGE).lifts(L::Images),
    ops("MaxPoolWithArgmax", convolution::pool::<4>),
    ops("AvgPool3D", convolution::pool::<5>).sensitive(S::FREE_5D).beyond_grappler().lifts(L::Images),
    ops("MaxPool3D", convolution::pool::<5>)
        .sensitive(S { deciding: Deciding::Input(0), needs: &[Need::UpstreamFix], ..S::FREE_5D })
        .lifts(L::Images),
    ops("MaxPoolV2", convolution::pool::<4>)
        .sensitive(S { deciding: Deciding::Input(0), vectors: &[1, 2], ..S::IMAGE_4D })
        .lifts(L::Images),
    ops("AvgPoolGrad", convolution::spelled_by::<0, 4>).sensitive(S {
        deciding: Deciding::Input(1),
        tensors: &[1],
        ..S::INPUT_GRADIENT
    }),
    ops("MaxPoolGrad", convolution::like_input::<0, 4>).sensitive(S { tensors: &[0, 1, 2], ..S::IMAGE_4D }),
    ops("MaxPoolGradGrad", convolution::like_input::<1, 4>).sensitive(S { tensors: &[0, 1, 2], ..S::IMAGE_4D }),
    ops("MaxPoolGradV2", convolution::like_input::<0, 4>).sensitive(S {
        tensors: &[0, 1, 2],
        vectors: &[3, 4],
        ..S::IMAGE_4D
    }),
    ops("MaxPoolGradGradV2", convolution::like_input::<1, 4>).sensitive(S {
        tensors: &[0, 1, 2],
        vectors: &[3, 4],
        ..S::IMAGE_4D
    }),
    ops("MaxPool3DGrad", convolution::like_input::<0, 5>)
        .sensitive(S { tensors: &[0, 1, 2], ..S::FREE_5D })
        .beyond_grappler(),
    ops("Conv3DBackpropInput", convolution::like_input::<0, 5>),
    ops("MaxPool3DGradGrad Conv3DBackpropFilter", convolution::like_input::<1, 5>),
    ops("AvgPool3DGrad", convolution::spelled_by::<0, 5>)
        .sensitive(S { tensors: &[1], vectors: &[0], ..S::FREE_5D })
        .beyond_grappler(),
    ops("CropAndResizeGradImage", convolution::spelled_by::<3, 4>),
    ops("Dilation2DBackpropFilter", convolution::like_input::<1, 3>),
    ops("LRN", convolution::like_input::<0, 4>).lifts(L::Images),
    ops(
        "LRNGrad MaxPoolGradWithArgmax FractionalMaxPoolGrad Conv2DBackpropInputV2 BatchNormWithGlobalNormalization",
        convolution::like_input::<0, 4>,
    ),
    ops(
        "ResizeBilinearGrad ResizeBicubicGrad ScaleAndTranslateGrad Conv2DBackpropFilterV2",
        convolution::like_input::<1, 4>,
    ),
    ops("BiasAdd", convolution::bias_add)
        .sensitive(S { spelled_4d: true, freedom: Freedom::Free, cpu: CpuKernel::AnyLayout, ..S::IMAGE })
        .lifts(L::BiasAdd),
    ops("BiasAddGrad", convolution::bias_gradient).sensitive(S {
        deciding: Deciding::Input(0),
        output: false,
        spelled_4d: true,
        freedom: Freedom::Free,
        cpu: CpuKernel::AnyLayout,
        ..S::IMAGE
    }),
    ops("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", convolution::batch_norm)
        .sensitive(S { cpu: CpuKernel::AnyLayout, ..S::IMAGE }),
    ops("_FusedBatchNormEx", convolution::batch_norm).sensitive(S { side_input: Some(5), ..S::IMAGE_4D }),
    ops("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", convolution::batch_norm_gradient)
        .sensitive(S { tensors: &[0, 1], needs: &[Need::Training], cpu: CpuKernel::AnyLayoutInTraining, ..S::IMAGE }),
    // Quantized ops also give their range.
    ops("QuantizedConv2D", |site| elementwise::quantized(site, convolution::conv::<4>)),
    ops("QuantizedMaxPool QuantizedAvgPool", |site| elementwise::quantized(site, convolution::pool::<4>)),
    ops("QuantizedMatMul", |site| elementwise::quantized(site, math::matmul)),
    ops("QuantizedAdd QuantizedMul", |site| elementwise::quantized(site, elementwise::binary)),
    ops("QuantizedReshape", |site| elementwise::quantized(site, reshaping::reshape)),
    ops("QuantizedResizeBilinear", |site| elementwise::quantized(site, image::resize)),
    ops(
        "QuantizedRelu QuantizedRelu6 QuantizedReluX QuantizedBiasAdd Requantize QuantizeDownAndShrinkRange \
         QuantizedInstanceNorm FakeQuantWithMinMaxVarsGradient",
        |site| elementwise::quantized(site, elementwise::same_shape),
    ),
    ops("QuantizeV2", elementwise::quantize),
    ops("QuantizedConcat", |site| elementwise::quantized(site, joining::quantized_concat)),
    ops("FakeQuantWithMinMaxVarsPerChannelGradient", |site| {
        site.alias(0, 0).and(site.alias(2, 1)).and(site.alias(3, 2))
    }),
    // Images and sound.
    ops("DepthToSpace", |site| image::move_depth(site, true)).sensitive(S::DEPTH_MOVE).lifts(L::Images),
    ops("SpaceToDepth", |site| image::move_depth(site, false)).sensitive(S::DEPTH_MOVE).lifts(L::Images),
    ops("SpaceToBatch SpaceToBatchND", image::space_to_batch),
    ops("BatchToSpace BatchToSpaceND", image::batch_to_space),
    ops("ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea", image::resize).lifts(L::Images),
    ops("ResizeNearestNeighborGrad", image::resize),
    ops("ScaleAndTranslate ExtractGlimpse ExtractGlimpseV2", image::resize),
    ops("ImageProjectiveTransformV2 ImageProjectiveTransformV3", image::transform),
    ops("RandomCrop", |site| site.set(0, [N, N, N])),
    ops("EncodePng", |site| site.set(0, site.dims(0)?.split_last_chunk::<3>()?.0)),
    ops("CropAndResize", image::crop_and_resize),
    ops("ExtractImagePatches", convolution::patches).lifts(L::Images),
    ops("DecodeJpeg DecodePng DecodeBmp DecodeAndCropJpeg", image::decode),
    ops("DecodeGif", |site| site.set(0, [N, N, N, 3])),
    ops("ExtractJpegShape", |site| site.set(0, [3])),
    ops("SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 StatelessSampleDistortedBoundingBox", |site| {
        site.set_each(&[&[3], &[3], &[1, 1, 4]])
    }),
    ops("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionWithOverlaps", VECTORS),
    ops("NonMaxSuppressionV4", |site| site.set_each(&[&[image::boxes_kept(site)], &[]])),
    ops("NonMaxSuppressionV5", |site| site.set_each(&[&[image::boxes_kept(site)], &[image::boxes_kept(site)], &[]])),
    ops("CombinedNonMaxSuppression", image::combined_suppression),
    ops("DecodeWav", image::decode_wav),
    ops("AudioSpectrogram", image::spectrogram),
    ops("Mfcc", image::cepstrum),
    // Sequences.
    ops("CTCBeamSearchDecoder", sequences::beam_search),
    ops("GRUBlockCell LSTMBlockCell", |site| site.set_all([site.ranked::<2>(0)?[0], site.ranked::<2>(1)?[1]])),
    ops("LSTMBlockCellGrad", sequences::lstm_cell_gradient),
    ops("BlockLSTMGrad BlockLSTMGradV2", sequences::block_lstm_gradient),
    ops("CudnnRNN CudnnRNNV2 CudnnRNNV3", sequences::cudnn),
    ops("CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3", control::shaped_like_inputs),
    ops(
        "AllCandidateSampler FixedUnigramCandidateSampler LearnedUnigramCandidateSampler LogUniformCandidateSampler \
         ThreadUnsafeUnigramCandidateSampler UniformCandidateSampler",
        sequences::candidates,
    ),
    ops("CTCLoss CTCLossV2", |site| site.ranked::<3>(0).and_then(|input| site.set_each(&[&[input[1]], &input]))),
    ops("CTCGreedyDecoder", |site| site.set_each(&[&[N, 2], &[N], &[2], &[site.ranked::<3>(0)?[1], 1]])),
    ops("BlockLSTM BlockLSTMV2", sequences::block_lstm),
    // Records, strings and sparse tensors.
    ops("ParseExample", parsing::example),
    ops("ParseExampleV2", parsing::example_v2).lifts(L::ParseExample),
    ops("ParseSingleExample", parsing::single_example).lifts(L::ParseSingleExample),
    ops("DecodeCSV", |site| site.set_all(site.shape(0).clone())).lifts(L::ELEMENTWISE),
    ops("DecodeRaw", |site| site.set(0, [site.dims(0)?, &[N]].concat().as_slice())).lifts(L::DecodeRaw),
    ops("DecodePaddedRaw", |site| site.set(0, [site.dims(0)?, &[N]].concat().as_slice())).lifts(L::ELEMENTWISE),
    ops("StringSplit StringSplitV2 SparseCross SparseCrossV2 SparseCrossHashed", |site| {
        site.set_each(&[&[N, 2], &[N], &[2]])
    }),
    ops("SparseReshape", |site| {
        site.set_each(&[&[site.ranked::<2>(0)?[0], site.ranked::<1>(2)?[0]], &site.ranked::<1>(2)?])
    }),
    ops("SparseReorder", |site| site.set_each(&[&site.ranked::<2>(0)?, &site.ranked::<1>(1)?])),
    ops("SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul", |site| site.set(0, [site.ranked::<2>(0)?[0]])),
    ops("SparseFillEmptyRowsGrad", |site| site.set_each(&[&site.ranked::<1>(0)?, &[]])),
    ops("SerializeSparse", |site| site.set(0, [3])),
    ops("SerializeManySparse", |site| site.set(0, [N, 3])),
    ops("SparseFillEmptyRows", parsing::fill_empty_rows),
    ops("SparseTensorDenseAdd", |site| site.alias(3, 0)),
    ops("SparseTensorDenseMatMul", math::sparse_dense_matmul),
    ops("SparseAdd SparseSlice", |site| {
        site.ranked::<1>(2).and_then(|[rank]| site.set_each(&[&[N, rank], &[N], &[rank]]))
    }),
    ops(
        "DeserializeManySparse DeserializeSparse SparseConcat TakeManySparseFromTensorsMap DenseToDenseSetOperation \
         DenseToSparseSetOperation SparseToSparseSetOperation",
        |site| site.set_each(&[&[N, N], &[N], &[N]]),
    ),
    ops("RaggedRange", VECTORS),
];
