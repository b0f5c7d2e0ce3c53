//! Everything that passlens knows about an op beyond its signature. An op is in one entry, or in none.
//!
//! An entry names its ops and their shape rule. It may add how they follow a layout (`sensitive`, `agnostic`), how
//! they run on a batch (`lifts`), how they are computed on constants (`folds`), what `simplify` may do with them
//! (`weighted`, `neutral`), and their `category`.

use std::cmp::Ordering;

use super::{
    Agnostic, CpuKernel, Freedom, LiftRule, Neutral, OpCategory, Precondition, RankSource, Sensitive, Weighted,
    entry::{Entry, ops},
};
use crate::engine::{
    infer::{
        ShapeRule,
        fold_rule::{Binary, FoldRule, InInference, Movement, Reduction, Splitting, Unary, floor_div, floor_mod},
        shape_rules::{
            control, convolution, elementwise, gathering, image, image::DepthMove, joining, math, parsing, reshaping,
            sequences, slicing, state,
        },
    },
    ir::shape::UNKNOWN,
};

const SCALARS: ShapeRule = |site| site.set_all([]);
const VECTORS: ShapeRule = |site| site.set_all([UNKNOWN]);

/// Elementwise ops of one tensor, which differ only in how they fold.
const fn unary(names: &'static str) -> Entry {
    ops(names, elementwise::unary)
        .agnostic(Agnostic::Unary)
        .lifts(LiftRule::ELEMENTWISE)
        .category(OpCategory::Elementwise)
}

/// Elementwise ops of two tensors that broadcast, which differ only in how they fold.
const fn binary(names: &'static str) -> Entry {
    ops(names, elementwise::binary).agnostic(Agnostic::Binary).lifts(LiftRule::BINARY).category(OpCategory::Elementwise)
}

/// Reductions along the axes in input 1, which differ only in how they fold.
const fn reduction(names: &'static str) -> Entry {
    ops(names, math::reduce).agnostic(Agnostic::Reduce).lifts(LiftRule::ALONG_AXES).category(OpCategory::Reduction)
}

pub static ENTRIES: &[Entry] = &[
    // Sources and state.
    ops("Const HostConst", state::constant),
    ops("Placeholder", state::placeholder).category(OpCategory::State),
    ops("PlaceholderV2 PlaceholderWithDefault", state::declared).category(OpCategory::State),
    ops("ImmutableConst", state::declared),
    ops("VariableV2 NGraphVariable TemporaryVariable", state::variable).category(OpCategory::State),
    ops("Variable", state::legacy_variable).category(OpCategory::State),
    ops("_Arg _DeviceArg", state::argument).category(OpCategory::State),
    ops("VarHandleOp", state::variable_handle).category(OpCategory::State),
    ops("ReadVariableOp", state::read_handle).category(OpCategory::State),
    ops("VariableShape", state::variable_shape).category(OpCategory::State),
    ops("Assign", state::assign),
    ops("AssignAdd AssignSub", elementwise::equal_shapes),
    ops(
        "ApplyAdaMax ApplyAdadelta ApplyAdagrad ApplyAdagradDA ApplyAdagradV2 ApplyAdam ApplyAddSign \
         ApplyCenteredRMSProp ApplyFtrl ApplyFtrlV2 ApplyGradientDescent ApplyMomentum ApplyPowerSign \
         ApplyProximalAdagrad ApplyProximalGradientDescent ApplyRMSProp SparseApplyAdadelta SparseApplyAdagrad \
         SparseApplyAdagradDA SparseApplyAdagradV2 SparseApplyCenteredRMSProp SparseApplyFtrl SparseApplyFtrlV2 \
         SparseApplyMomentum SparseApplyProximalAdagrad SparseApplyProximalGradientDescent SparseApplyRMSProp \
         ScatterAdd ScatterDiv ScatterMax ScatterMin ScatterMul ScatterSub ScatterUpdate ScatterNdAdd ScatterNdSub \
         ScatterNdUpdate ScatterNdNonAliasingAdd TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub \
         TensorScatterUpdate StridedSliceAssign TensorStridedSliceUpdate InplaceAdd InplaceSub InplaceUpdate",
        elementwise::same_shape,
    ),
    ops("DestroyTemporaryVariable", elementwise::same_shape).category(OpCategory::State),
    ops("FIFOQueueV2 PaddingFIFOQueueV2 RandomShuffleQueueV2", state::queue).category(OpCategory::State),
    ops("QueueDequeueV2", state::read_handle).category(OpCategory::State),
    ops("QueueDequeueManyV2", |site| state::dequeue_batch(site, site.int(1))).category(OpCategory::State),
    ops("QueueDequeueUpToV2", |site| state::dequeue_batch(site, None)).category(OpCategory::State),
    ops(
        "FIFOQueue PaddingFIFOQueue RandomShuffleQueue PriorityQueue HashTable MutableHashTable Stack StackV2 \
         TensorArray TensorArrayV2 TensorArrayGrad TensorArrayGradV2 FixedLengthRecordReader IdentityReader \
         TextLineReader TFRecordReader WholeFileReader ConditionalAccumulator SparseConditionalAccumulator Barrier \
         ResourceConditionalAccumulator LMDBReader MutableDenseHashTable MutableHashTableOfTensors",
        |site| site.set(0, [2]),
    )
    .category(OpCategory::State),
    ops("StackPush", |site| site.copy_shape(1, 0)),
    ops("StackPushV2", |site| site.copy_shape(1, 0)).category(OpCategory::State),
    ops("TensorArrayV3", state::tensor_array).category(OpCategory::State),
    ops("TensorArrayGradV3", state::tensor_array_gradient).category(OpCategory::State),
    ops("TensorArrayReadV3", state::read_handle).category(OpCategory::State),
    ops("TensorArrayGatherV3", state::tensor_array_gather).category(OpCategory::State),
    ops("TensorArrayConcatV2 TensorListConcat TensorListConcatV2", |site| site.set(1, [UNKNOWN])),
    ops("TensorArrayConcatV3", |site| site.set(1, [UNKNOWN])).category(OpCategory::State),
    ops("EmptyTensorList TensorListReserve", |site| state::list(site, 0)),
    ops("TensorListFromTensor TensorListSplit", |site| state::list(site, 1)),
    ops("TensorListScatter TensorListScatterV2", |site| state::list(site, 2)),
    ops("TensorListSetItem TensorListPushBack TensorListResize TensorListScatterIntoExistingList", state::same_list),
    ops("TensorListGetItem", |site| site.set(0, state::list_element(site, 2))),
    ops("TensorListPopBack", state::list_pop),
    ops("TensorListStack", state::list_stack),
    ops("TensorListGather", state::list_gather),
    ops("HashTableV2 MutableHashTableV2", state::table).category(OpCategory::State),
    ops("Assert", |_| Some(())).lifts(LiftRule::Assert).category(OpCategory::State),
    ops("LookupTableFindV2", state::table_find).lifts(LiftRule::TableFind).category(OpCategory::State),
    ops(
        "IteratorGetNext IteratorGetNextSync MultiDeviceIteratorGetNextFromShard DatasetToSingleElement \
         ReduceDataset",
        control::declared_output_shapes,
    )
    .category(OpCategory::State),
    ops("OptionalGetValue TRTEngineOp", control::declared_output_shapes),
    ops(
        "IsVariableInitialized VarIsInitializedOp ResourceCountUpTo QueueSizeV2 QueueIsClosedV2 LookupTableSizeV2 \
         MutableDenseHashTableV2 TensorArraySizeV3 TensorArrayWriteV3 TensorArrayScatterV3 TensorArraySplitV3 \
         IteratorToStringHandle IteratorFromStringHandle IteratorFromStringHandleV2 IteratorGetNextAsOptional \
         MultiDeviceIteratorInit MultiDeviceIteratorToStringHandle MultiDeviceIteratorFromStringHandle \
         AnonymousIteratorV2 ReaderReadV2 ReaderNumRecordsProducedV2 ReaderNumWorkUnitsCompletedV2 Timestamp \
         MutexLock GetSessionHandle GetSessionHandleV2 StatelessRandomGetAlg DeviceIndex StageSize MapSize \
         MapIncompleteSize OrderedMapSize AnonymousMemoryCache AnonymousSeedGenerator AnonymousRandomSeedGenerator \
         AddSparseToTensorsMap EncodeJpegVariableQuality",
        SCALARS,
    )
    .category(OpCategory::State),
    ops(
        "CountUpTo QueueSize QueueIsClosed LookupTableSize TensorArraySize TensorArraySizeV2 TensorArrayWrite \
         TensorArrayWriteV2 TensorArrayScatter TensorArrayScatterV2 TensorArraySplit TensorArraySplitV2 \
         TensorListLength OptionalFromValue OptionalNone OptionalHasValue DatasetCardinality DatasetToGraph \
         DatasetToGraphV2 ShardedFilename ShardedFilespec ReadFile ReaderRead ReaderNumRecordsProduced \
         ReaderNumWorkUnitsCompleted ScalarSummary HistogramSummary ImageSummary AudioSummary AudioSummaryV2 \
         TensorSummary TensorSummaryV2 MergeSummary SerializeTensor StringFormat EncodeJpeg EncodeWav L2Loss \
         RequantizationRange AccumulatorNumAccumulated ToBool CompressElement WrapDatasetVariant \
         UnwrapDatasetVariant",
        SCALARS,
    ),
    ops("LoopCond", SCALARS).category(OpCategory::Control),
    ops(
        "MatchingFiles ReaderReadUpTo Bincount HistogramFixedWidth StringNGrams ComputeAccidentalHits UnicodeEncode \
         CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2",
        VECTORS,
    ),
    ops("ReaderReadUpToV2 SerializeIterator AddManySparseToTensorsMap", VECTORS).category(OpCategory::State),
    ops("SparseSoftmax", VECTORS).category(OpCategory::Reduction),
    ops("SparseAddGrad SparseSliceGrad", VECTORS).category(OpCategory::Elementwise),
    ops("ListDiff", gathering::list_difference),
    ops("InvertPermutation", reshaping::invert_permutation),
    ops("RngReadAndSkip", |site| site.set(0, [3])).category(OpCategory::State),
    // Control flow and calls.
    ops("Identity", control::forward).agnostic(Agnostic::Unary).lifts(LiftRule::ELEMENTWISE).folds(FoldRule::Identity),
    ops("Snapshot StopGradient", control::forward)
        .agnostic(Agnostic::Unary)
        .lifts(LiftRule::ELEMENTWISE)
        .folds(FoldRule::Move(Movement::Reshape))
        .category(OpCategory::Elementwise),
    ops("PreventGradient", control::forward)
        .agnostic(Agnostic::Unary)
        .lifts(LiftRule::ELEMENTWISE)
        .category(OpCategory::Elementwise),
    ops("GuaranteeConst", control::forward).agnostic(Agnostic::Unary).category(OpCategory::State),
    ops("CheckNumerics", control::forward)
        .agnostic(Agnostic::Unary)
        .lifts(LiftRule::ELEMENTWISE)
        .category(OpCategory::State),
    ops("Enter Exit", control::forward).agnostic(Agnostic::Unary).category(OpCategory::Control),
    ops("NextIteration", control::forward).agnostic(Agnostic::NextIteration).category(OpCategory::Control),
    ops("RefIdentity DebugGradientIdentity", control::forward),
    ops("RefEnter RefExit RefNextIteration", control::forward).category(OpCategory::Control),
    ops("DeepCopy Print CheckNumericsV2 DebugIdentityV2", control::forward).category(OpCategory::State),
    ops("IdentityN", control::forward_each)
        .agnostic(Agnostic::IdentityN)
        .lifts(LiftRule::Alike)
        .folds(FoldRule::IdentityN)
        .category(OpCategory::Elementwise),
    ops("Switch RefSwitch", control::switch).agnostic(Agnostic::Switch).category(OpCategory::Control),
    ops("_SwitchN", control::switch).agnostic(Agnostic::Switch),
    ops("Merge RefMerge _XlaMerge", control::merge).agnostic(Agnostic::Merge).category(OpCategory::Control),
    ops("EnsureShape", control::ensure_shape)
        .agnostic(Agnostic::EnsureShape)
        .beyond_grappler()
        .lifts(LiftRule::EnsureShape)
        .folds(FoldRule::Move(Movement::Reshape))
        .category(OpCategory::Movement),
    ops("PartitionedCall StatefulPartitionedCall", control::call).category(OpCategory::Control),
    ops("If StatelessIf Case StatelessCase", control::branch).category(OpCategory::Control),
    ops("While StatelessWhile", control::while_loop).category(OpCategory::Control),
    ops("SymbolicGradient", control::shaped_like_inputs),
    // Elementwise ops.
    unary(
        "Acos Acosh Angle Asin Asinh Atan Atanh ComplexAbs Conj Cosh Digamma Elu Erf Erfc Expm1 \
         FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars Imag IsFinite IsInf IsNan LeakyRelu Lgamma Real Relu6 Selu \
         Sinh Softplus Tan",
    ),
    unary("ZerosLike").folds(FoldRule::FillLike(0)),
    unary("OnesLike").folds(FoldRule::FillLike(1)),
    unary("Relu").folds(FoldRule::Relu),
    unary("Neg")
        .folds_unary(Unary::ints(i64::checked_neg).and_floats(|x| -x).in_inference(InInference::IntegersAndFloats)),
    unary("Abs").folds_unary(Unary::ints(i64::checked_abs).and_floats(f64::abs)),
    unary("Square").folds_unary(Unary::ints(|x| x.checked_mul(x)).and_floats(|x| x * x)),
    unary("Sign").folds_unary(Unary::ints(|x| Some(x.signum())).in_inference(InInference::Never)),
    unary("LogicalNot").folds_unary(Unary::ints(|x| Some((x == 0).into()))),
    unary("Floor").folds_unary(Unary::floats(f64::floor).in_inference(InInference::IntegersAndFloats)),
    unary("Ceil").folds_unary(Unary::floats(f64::ceil).in_inference(InInference::IntegersAndFloats)),
    unary("Rint Round").folds_unary(Unary::floats(f64::round_ties_even).in_inference(InInference::IntegersAndFloats)),
    unary("Sqrt").folds_unary(Unary::floats(f64::sqrt)),
    unary("Rsqrt").folds_unary(Unary::floats(|x| x.sqrt().recip())),
    unary("Inv Reciprocal").folds_unary(Unary::floats(f64::recip)),
    unary("Exp").folds_unary(Unary::floats(f64::exp)),
    unary("Log").folds_unary(Unary::floats(f64::ln)),
    unary("Log1p").folds_unary(Unary::floats(f64::ln_1p)),
    unary("Sin").folds_unary(Unary::floats(f64::sin)),
    unary("Cos").folds_unary(Unary::floats(f64::cos)),
    unary("Tanh").folds_unary(Unary::floats(f64::tanh)),
    unary("Sigmoid").folds_unary(Unary::floats(|x| (1.0 + (-x).exp()).recip())),
    ops("Cast", elementwise::unary)
        .agnostic(Agnostic::Unary)
        .lifts(LiftRule::Cast)
        .folds(FoldRule::Cast)
        .neutral(Neutral::SameDtype)
        .category(OpCategory::Movement),
    ops("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4", elementwise::same_shape)
        .agnostic(Agnostic::Quantize),
    ops("Bitcast", elementwise::bitcast)
        .agnostic(Agnostic::Bitcast)
        .lifts(LiftRule::ELEMENTWISE)
        .category(OpCategory::Elementwise),
    ops(
        "Softsign Invert PopulationCount Erfinv Ndtri Dawsn Expint FresnelCos FresnelSin Spence BesselI0 BesselI0e \
         BesselI1 BesselI1e BesselJ0 BesselJ1 BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1 Bucketize",
        elementwise::same_shape,
    )
    .agnostic(Agnostic::Unary)
    .beyond_grappler()
    .lifts(LiftRule::ELEMENTWISE)
    .category(OpCategory::Elementwise),
    ops(
        "AsString StringToNumber StringToHashBucket StringToHashBucketFast StringToHashBucketStrong StringLength \
         StringLower StringUpper StringStrip RegexReplace RegexFullMatch StaticRegexReplace StaticRegexFullMatch \
         EncodeBase64 DecodeBase64 DecodeCompressed UnicodeScript UnicodeTranscode",
        elementwise::same_shape,
    )
    .lifts(LiftRule::ELEMENTWISE)
    .category(OpCategory::Elementwise),
    ops("Softmax LogSoftmax", elementwise::same_shape).lifts(LiftRule::LastAxes(1)).category(OpCategory::Reduction),
    ops("RGBToHSV HSVToRGB FFT IFFT", elementwise::same_shape)
        .lifts(LiftRule::LastAxes(1))
        .category(OpCategory::Movement),
    ops("ClipByValue", elementwise::same_shape)
        .agnostic(Agnostic::Betainc)
        .beyond_grappler()
        .lifts(LiftRule::Clip)
        .category(OpCategory::Elementwise),
    ops("Cumsum Cumprod CumulativeLogsumexp", elementwise::same_shape)
        .agnostic(Agnostic::Reverse)
        .beyond_grappler()
        .lifts(LiftRule::ALONG_AXES)
        .category(OpCategory::Movement),
    ops("RandomShuffle CrossReplicaSum CollectiveReduce CollectiveReduceV2 NcclAllReduce", elementwise::same_shape)
        .category(OpCategory::State),
    ops(
        "Reverse ReverseSequence Dequantize QuantizeAndDequantize FakeQuantWithMinMaxVarsPerChannel \
         FakeQuantWithMinMaxArgsGradient DecodeJSONExample AdjustContrast DrawBoundingBoxes DrawBoundingBoxesV2 \
         MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 FFT3D IFFT3D BiasAddV1 Copy CopyHost MatrixSquareRoot \
         MatrixExponential MatrixLogarithm StatelessShuffle ScatterNdMax ScatterNdMin Dilation2DBackpropInput",
        elementwise::same_shape,
    ),
    ops("Roll", elementwise::same_shape)
        .lifts(LiftRule::Axes { input: 2, max_rank: usize::MAX })
        .category(OpCategory::Movement),
    ops("AdjustContrastv2 AdjustHue AdjustSaturation", elementwise::same_shape)
        .lifts(LiftRule::LastAxes(3))
        .category(OpCategory::Movement),
    ops("MatrixBandPart MatrixInverse Cholesky FFT2D IFFT2D", elementwise::same_shape)
        .lifts(LiftRule::LastAxes(2))
        .category(OpCategory::Movement),
    ops(
        "EluGrad InvGrad LeakyReluGrad ReciprocalGrad Relu6Grad ReluGrad RsqrtGrad SeluGrad SigmoidGrad SoftplusGrad \
         SoftsignGrad SqrtGrad TanhGrad",
        elementwise::equal_shapes,
    )
    .agnostic(Agnostic::UnaryGradient)
    .category(OpCategory::Elementwise),
    ops("AddN", elementwise::equal_shapes)
        .agnostic(Agnostic::AddN)
        .lifts(LiftRule::Alike)
        .folds(FoldRule::AddN)
        .category(OpCategory::Elementwise),
    ops("AccumulateNV2", elementwise::equal_shapes),
    ops("Cross", elementwise::equal_shapes).lifts(LiftRule::Alike).category(OpCategory::Elementwise),
    binary("Atan2 Complex Igamma Igammac Polygamma Zeta"),
    binary("Add AddV2").neutral(Neutral::Operand { value: 0, on_either_side: true }).folds_binary(
        Binary::ints(i64::checked_add).and_floats(|a, b| a + b).in_inference(InInference::IntegersAndFloats),
    ),
    binary("Sub").neutral(Neutral::Operand { value: 0, on_either_side: false }).folds_binary(
        Binary::ints(i64::checked_sub).and_floats(|a, b| a - b).in_inference(InInference::IntegersAndFloats),
    ),
    binary("Mul").neutral(Neutral::Operand { value: 1, on_either_side: true }).folds_binary(
        Binary::ints(i64::checked_mul).and_floats(|a, b| a * b).in_inference(InInference::IntegersAndFloats),
    ),
    binary("Div").neutral(Neutral::Operand { value: 1, on_either_side: false }).folds_binary(
        Binary::ints(i64::checked_div).and_floats(|a, b| a / b).in_inference(InInference::IntegersAndFloats),
    ),
    binary("RealDiv")
        .neutral(Neutral::Operand { value: 1, on_either_side: false })
        .folds_binary(Binary::floats(|a, b| a / b).in_inference(InInference::IntegersAndFloats)),
    binary("TruncateDiv").folds_binary(Binary::ints(i64::checked_div)),
    binary("Mod TruncateMod").folds_binary(Binary::ints(i64::checked_rem)),
    binary("FloorDiv").folds_binary(Binary::ints(floor_div)),
    binary("Pow")
        .neutral(Neutral::Operand { value: 1, on_either_side: false })
        .folds_binary(Binary::ints(|a, b| a.checked_pow(b.try_into().ok()?)).and_floats(f64::powf)),
    binary("SquaredDifference").folds_binary(Binary::floats(|a, b| (a - b) * (a - b))),
    binary("Maximum").folds_binary(
        Binary::ints(|a, b| Some(a.max(b)))
            .and_floats(f64::max)
            .picking_an_operand()
            .in_inference(InInference::IntegersAndFloats),
    ),
    binary("Minimum").folds_binary(
        Binary::ints(|a, b| Some(a.min(b)))
            .and_floats(f64::min)
            .picking_an_operand()
            .in_inference(InInference::IntegersAndFloats),
    ),
    binary("LogicalOr").folds_binary(Binary::ints(|a, b| Some(a.max(b)))),
    binary("LogicalAnd").folds_binary(Binary::ints(|a, b| Some(a.min(b)))),
    binary("Equal").folds(FoldRule::Compare(Ordering::is_eq)),
    binary("NotEqual").folds(FoldRule::Compare(Ordering::is_ne)),
    binary("Less").folds(FoldRule::Compare(Ordering::is_lt)),
    binary("LessEqual").folds(FoldRule::Compare(Ordering::is_le)),
    binary("Greater").folds(FoldRule::Compare(Ordering::is_gt)),
    binary("GreaterEqual").folds(FoldRule::Compare(Ordering::is_ge)),
    ops("ApproximateEqual", elementwise::binary)
        .agnostic(Agnostic::Binary)
        .lifts(LiftRule::Alike)
        .category(OpCategory::Elementwise),
    ops("FloorMod", elementwise::binary)
        .agnostic(Agnostic::Binary)
        .beyond_grappler()
        .lifts(LiftRule::BINARY)
        .folds_binary(Binary::ints(floor_mod))
        .category(OpCategory::Elementwise),
    ops(
        "DivNoNan MulNoNan Xdivy Xlogy Xlog1py BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift NextAfter \
         IgammaGradA",
        elementwise::binary,
    )
    .agnostic(Agnostic::Binary)
    .beyond_grappler()
    .lifts(LiftRule::BINARY)
    .category(OpCategory::Elementwise),
    ops("RandomGammaGrad", elementwise::binary).category(OpCategory::Elementwise),
    ops("Betainc", elementwise::equal_shapes_or_scalars)
        .agnostic(Agnostic::Betainc)
        .lifts(LiftRule::AlikeOrScalar)
        .category(OpCategory::Movement),
    ops("StringJoin", elementwise::equal_shapes_or_scalars)
        .lifts(LiftRule::AlikeOrScalar)
        .category(OpCategory::Movement),
    ops("Substr", elementwise::broadcast_all).lifts(LiftRule::ScalarSettings).category(OpCategory::Movement),
    ops("Select", elementwise::select)
        .agnostic(Agnostic::Select)
        .lifts(LiftRule::Select)
        .folds(FoldRule::Select)
        .category(OpCategory::Elementwise),
    ops("SelectV2", elementwise::select_v2)
        .agnostic(Agnostic::SelectV2)
        .lifts(LiftRule::BINARY)
        .folds(FoldRule::SelectV2)
        .category(OpCategory::Elementwise),
    ops("BoostedTreesBucketize", control::shaped_like_inputs),
    // Shapes as values, and values as shapes.
    ops("Shape", reshaping::shapes_of).agnostic(Agnostic::Shape).lifts(LiftRule::Shape).category(OpCategory::Movement),
    ops("ShapeN", reshaping::shapes_of).agnostic(Agnostic::ShapeN),
    ops("Size", reshaping::size)
        .agnostic(Agnostic::Size)
        .beyond_grappler()
        .lifts(LiftRule::Size)
        .category(OpCategory::Movement),
    ops("Rank", reshaping::rank)
        .agnostic(Agnostic::Size)
        .beyond_grappler()
        .lifts(LiftRule::Rank)
        .category(OpCategory::Movement),
    ops("BroadcastArgs", reshaping::broadcast_args),
    ops("BroadcastGradientArgs", reshaping::broadcast_gradient_args),
    ops("DataFormatVecPermute", reshaping::permute_vector),
    ops("DataFormatDimMap", reshaping::map_axes),
    ops("Range", reshaping::range).folds(FoldRule::Range),
    ops("LinSpace", |site| site.set(0, [site.value_as_dim(2)])),
    ops("Fill", reshaping::fill)
        .agnostic(Agnostic::Fill)
        .lifts(LiftRule::Fill)
        .folds(FoldRule::Move(Movement::Fill))
        .category(OpCategory::Movement),
    ops("RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal", |site| {
        site.set(0, site.value_as_shape(0))
    })
    .lifts(LiftRule::Random)
    .category(OpCategory::State),
    ops("ParameterizedTruncatedNormal Empty", |site| site.set(0, site.value_as_shape(0))).category(OpCategory::State),
    ops(
        "StatelessRandomUniform StatelessRandomUniformV2 StatelessRandomUniformInt StatelessRandomUniformIntV2 \
         StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2 StatelessRandomNormal StatelessRandomNormalV2 \
         StatelessTruncatedNormal StatelessTruncatedNormalV2 StatelessRandomGammaV2 StatelessRandomGammaV3 \
         StatelessRandomPoisson StatelessRandomBinomial StatelessParameterizedTruncatedNormal",
        |site| site.set(0, site.value_as_shape(0)),
    ),
    ops("StridedSliceGrad", |site| site.set(0, site.value_as_shape(0))).category(OpCategory::Elementwise),
    ops("BroadcastTo", |site| site.set(0, site.value_as_shape(1)))
        .agnostic(Agnostic::BroadcastTo)
        .beyond_grappler()
        .lifts(LiftRule::BroadcastTo)
        .folds(FoldRule::Move(Movement::BroadcastTo))
        .category(OpCategory::Movement),
    ops("SparseToDense", |site| site.set(0, site.value_as_shape(1))),
    ops("ScatterNd", |site| site.set(0, site.value_as_shape(2))),
    ops("RandomGamma RandomPoisson RandomPoissonV2", |site| {
        site.set(0, [site.value_as_shape(0).dims()?, site.dims(1)?].concat().as_slice())
    })
    .category(OpCategory::State),
    ops("StatelessRandomGetKeyCounter", |site| site.set_each(&[&[1], &[2]])),
    ops("Multinomial", |site| site.set(0, [site.ranked::<2>(0)?[0], site.value_as_dim(1)])).category(OpCategory::State),
    ops("StatelessMultinomial", |site| site.set(0, [site.ranked::<2>(0)?[0], site.value_as_dim(1)])),
    // Moving data.
    ops("Reshape", reshaping::reshape)
        .agnostic(Agnostic::Reshape)
        .beyond_grappler()
        .lifts(LiftRule::Reshape)
        .folds(FoldRule::Move(Movement::Reshape))
        .category(OpCategory::Movement),
    ops("ExpandDims", reshaping::expand_dims)
        .agnostic(Agnostic::ExpandDims)
        .beyond_grappler()
        .lifts(LiftRule::Axes { input: 1, max_rank: usize::MAX })
        .folds(FoldRule::Move(Movement::Reshape))
        .category(OpCategory::Movement),
    ops("Squeeze", reshaping::squeeze)
        .agnostic(Agnostic::Squeeze)
        .lifts(LiftRule::Squeeze)
        .folds(FoldRule::Move(Movement::Reshape))
        .category(OpCategory::Movement),
    ops("Transpose", reshaping::transpose)
        .lifts(LiftRule::Transpose)
        .folds(FoldRule::Move(Movement::Transpose))
        .category(OpCategory::Movement),
    ops("ConjugateTranspose", reshaping::transpose).lifts(LiftRule::Transpose).category(OpCategory::Movement),
    ops("Concat", |site| joining::concat(site, 0)).agnostic(Agnostic::Concat).folds(FoldRule::Move(Movement::Concat)),
    ops("ConcatV2", |site| joining::concat(site, site.input_count().checked_sub(1)?))
        .agnostic(Agnostic::ConcatV2)
        .lifts(LiftRule::Concat)
        .folds(FoldRule::Move(Movement::ConcatV2))
        .category(OpCategory::Movement),
    ops("ConcatOffset", joining::concat_offset),
    ops("Pack", joining::pack)
        .lifts(LiftRule::AxisAttr { stacked: usize::MAX })
        .folds(FoldRule::Move(Movement::Pack))
        .category(OpCategory::Movement),
    ops("Unpack", joining::unpack)
        .lifts(LiftRule::AxisAttr { stacked: 1 })
        .folds(FoldRule::Split(Splitting::Unpack))
        .category(OpCategory::Movement),
    ops("Split", joining::split)
        .agnostic(Agnostic::Split)
        .lifts(LiftRule::Split { value: 1, axis: 0 })
        .folds(FoldRule::Split(Splitting::Split))
        .category(OpCategory::Movement),
    ops("SplitV", joining::split_sizes)
        .agnostic(Agnostic::SplitV)
        .lifts(LiftRule::Split { value: 0, axis: 2 })
        .folds(FoldRule::Split(Splitting::SplitV))
        .category(OpCategory::Movement),
    ops("Tile", joining::tile)
        .agnostic(Agnostic::Tile)
        .lifts(LiftRule::Tile)
        .folds(FoldRule::Move(Movement::Tile))
        .neutral(Neutral::Argument { value: 1 })
        .category(OpCategory::Movement),
    ops("Pad PadV2", joining::pad)
        .agnostic(Agnostic::Pad)
        .lifts(LiftRule::Pad { max_rank: 6 })
        .folds(FoldRule::Move(Movement::Pad))
        .neutral(Neutral::Argument { value: 0 })
        .category(OpCategory::Movement),
    ops("MirrorPad", joining::pad)
        .agnostic(Agnostic::Pad)
        .lifts(LiftRule::Pad { max_rank: 5 })
        .category(OpCategory::Movement),
    ops("MirrorPadGrad", joining::unpad).agnostic(Agnostic::Pad).category(OpCategory::Elementwise),
    ops("ReverseV2", slicing::reverse)
        .agnostic(Agnostic::Reverse)
        .lifts(LiftRule::ALONG_AXES)
        .folds(FoldRule::Move(Movement::Reverse))
        .category(OpCategory::Movement),
    ops("Slice", slicing::slice)
        .agnostic(Agnostic::Slice)
        .lifts(LiftRule::Slice)
        .folds(FoldRule::Move(Movement::Slice))
        .category(OpCategory::Movement),
    ops("StridedSlice", slicing::strided_slice)
        .agnostic(Agnostic::StridedSlice)
        .lifts(LiftRule::StridedSlice)
        .folds(FoldRule::Move(Movement::StridedSlice))
        .category(OpCategory::Movement),
    ops("Gather", |site| gathering::gather(site, site.shape(0), Some(0)))
        .lifts(LiftRule::Lookup)
        .category(OpCategory::Movement),
    ops("GatherV2", |site| gathering::gather(site, site.shape(0), site.int(2)))
        .agnostic(Agnostic::Gather)
        .beyond_grappler()
        .lifts(LiftRule::Gather)
        .folds(FoldRule::Move(Movement::Gather))
        .category(OpCategory::Movement),
    ops("ResourceGather", |site| gathering::gather(site, site.handle_shape(0, 0), site.node.int_attr("batch_dims")))
        .lifts(LiftRule::VariableGather)
        .category(OpCategory::State),
    ops("GatherNd", |site| gathering::gather_nd(site, site.shape(0)))
        .lifts(LiftRule::Lookup)
        .category(OpCategory::Movement),
    ops("ResourceGatherNd", |site| gathering::gather_nd(site, site.handle_shape(0, 0))).category(OpCategory::State),
    ops("DynamicStitch ParallelDynamicStitch", gathering::stitch),
    ops("DynamicPartition", gathering::partition),
    ops("OneHot", gathering::one_hot).lifts(LiftRule::AxisAttr { stacked: 1 }).category(OpCategory::Movement),
    ops("Where", |site| site.set(0, [UNKNOWN, site.shape(0).rank().map_or(UNKNOWN, |rank| rank as i64)])),
    ops("Unique UniqueWithCounts", |site| site.set_each(&[&[UNKNOWN], &site.ranked::<1>(0)?, &[UNKNOWN]])),
    ops("UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd", gathering::unsorted_segments),
    ops(
        "SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd SparseSegmentSum SparseSegmentMean \
         SparseSegmentSqrtN",
        |site| gathering::with_rows(site, UNKNOWN),
    ),
    ops("SparseSegmentSumGrad SparseSegmentMeanGrad SparseSegmentSqrtNGrad", |site| {
        gathering::with_rows(site, site.value_as_dim(3))
    })
    .category(OpCategory::Elementwise),
    ops("SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments", |site| {
        gathering::with_rows(site, site.value_as_dim(3))
    }),
    ops("LowerBound UpperBound", |site| site.set(0, site.ranked::<2>(1)?)),
    // Reductions and matrices.
    reduction("Sum").folds(FoldRule::Reduce(Reduction::Sum)),
    reduction("Mean").folds(FoldRule::Reduce(Reduction::Mean)),
    reduction("Prod").folds(FoldRule::Reduce(Reduction::Prod)),
    reduction("Max").folds(FoldRule::Reduce(Reduction::Max)),
    reduction("Min").folds(FoldRule::Reduce(Reduction::Min)),
    reduction("All").folds(FoldRule::Reduce(Reduction::All)),
    reduction("Any").folds(FoldRule::Reduce(Reduction::Any)),
    ops("EuclideanNorm", math::reduce)
        .agnostic(Agnostic::Reduce)
        .beyond_grappler()
        .lifts(LiftRule::ALONG_AXES)
        .category(OpCategory::Reduction),
    ops("ReduceJoin", math::reduce).lifts(LiftRule::ALONG_AXES).category(OpCategory::Reduction),
    ops("ArgMax ArgMin", math::position_of_extreme)
        .agnostic(Agnostic::Reduce)
        .beyond_grappler()
        .lifts(LiftRule::Axes { input: 1, max_rank: 7 })
        .category(OpCategory::Reduction),
    ops("MatMul", math::matmul)
        .lifts(LiftRule::MatMul)
        .folds(FoldRule::MatMul)
        .weighted(Weighted::Product { transposed: "transpose_b" })
        .category(OpCategory::MatrixProduct),
    ops("SparseMatMul _FusedMatMul", math::matmul).category(OpCategory::MatrixProduct),
    ops("BatchMatMul", math::batch_matmul).lifts(LiftRule::Alike).category(OpCategory::MatrixProduct),
    ops("BatchMatMulV2 BatchMatMulV3", math::broadcast_matmul)
        .lifts(LiftRule::Broadcast(2))
        .weighted(Weighted::Product { transposed: "adj_y" })
        .category(OpCategory::MatrixProduct),
    ops("MatrixSolve MatrixTriangularSolve", math::broadcast_matmul),
    ops("Einsum", math::einsum).lifts(LiftRule::Einsum).category(OpCategory::MatrixProduct),
    ops("TopK", |site| math::with_last_dim(site, site.node.int_attr("k")?)),
    ops("TopKV2", |site| math::with_last_dim(site, site.value_as_dim(1)))
        .lifts(LiftRule::LastAxes(1))
        .category(OpCategory::Movement),
    ops("InTopK InTopKV2", |site| site.set(0, [math::batch_of_labels(site)?])),
    ops("SoftmaxCrossEntropyWithLogits", math::cross_entropy).category(OpCategory::Reduction),
    ops("SparseSoftmaxCrossEntropyWithLogits", math::sparse_cross_entropy).category(OpCategory::Reduction),
    ops("MatrixDiag MatrixDiagV2 MatrixDiagV3", math::matrix_from_diagonal),
    ops("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", math::diagonal_of_matrix),
    ops("DiagPart", |site| site.set(0, &site.dims(0)?[..site.dims(0)?.len() / 2])),
    ops("NthElement", |site| site.set(0, site.dims(0)?.split_last()?.1))
        .lifts(LiftRule::LastAxes(1))
        .category(OpCategory::Movement),
    ops("Diag", |site| site.set(0, site.dims(0)?.repeat(2).as_slice())),
    ops("MatrixDeterminant", |site| site.set_all(site.dims(0)?.split_last_chunk::<2>()?.0))
        .lifts(LiftRule::LastAxes(2))
        .category(OpCategory::Movement),
    ops("LogMatrixDeterminant", |site| site.set_all(site.dims(0)?.split_last_chunk::<2>()?.0)),
    ops("RFFT", math::real_fft::<1>).lifts(LiftRule::LastAxes(1)).category(OpCategory::Movement),
    ops("RFFT2D", math::real_fft::<2>).lifts(LiftRule::LastAxes(2)).category(OpCategory::Movement),
    ops("RFFT3D", math::real_fft::<3>),
    ops("IRFFT", math::inverse_real_fft::<1>).lifts(LiftRule::LastAxes(1)).category(OpCategory::Movement),
    ops("IRFFT2D", math::inverse_real_fft::<2>).lifts(LiftRule::LastAxes(2)).category(OpCategory::Movement),
    ops("IRFFT3D", math::inverse_real_fft::<3>),
    // Convolutions, pools and batch norms.
    ops("Conv2D", convolution::conv::<4>)
        .weighted(Weighted::Convolution(4))
        .sensitive(&Sensitive { needs: &[Precondition::Floating], ..Sensitive::IMAGE })
        .lifts(LiftRule::Images)
        .category(OpCategory::Convolution),
    ops("Conv3D", convolution::conv::<5>)
        .weighted(Weighted::Convolution(5))
        .sensitive(&Sensitive { needs: &[Precondition::Floating], cpu: CpuKernel::Undilated, ..Sensitive::IMAGE_5D })
        .lifts(LiftRule::Images)
        .category(OpCategory::Convolution),
    ops("_FusedConv2D", convolution::conv::<4>).category(OpCategory::Convolution),
    ops("FusedConv2DBiasActivation", convolution::conv::<4>)
        .sensitive(&Sensitive { side_input: Some(3), ..Sensitive::IMAGE })
        .category(OpCategory::Convolution),
    ops("DepthwiseConv2dNative", convolution::depthwise)
        .weighted(Weighted::Depthwise)
        .sensitive(&Sensitive::IMAGE)
        .lifts(LiftRule::Images)
        .category(OpCategory::Convolution),
    ops("_FusedDepthwiseConv2dNative", convolution::depthwise).category(OpCategory::Convolution),
    ops("Dilation2D", convolution::dilation).lifts(LiftRule::Images).category(OpCategory::Movement),
    ops("Conv2DBackpropInput", convolution::input_gradient)
        .weighted(Weighted::TransposedConvolution)
        .sensitive(&Sensitive {
            needs: &[Precondition::Floating, Precondition::SizesVector],
            cpu: CpuKernel::Undilated,
            ..Sensitive::INPUT_GRADIENT
        })
        .category(OpCategory::Convolution),
    ops("DepthwiseConv2dNativeBackpropInput", convolution::sized_by_input::<0, 4>)
        .sensitive(&Sensitive { needs: &[Precondition::SizesVector], ..Sensitive::INPUT_GRADIENT })
        .category(OpCategory::Convolution),
    ops("Conv3DBackpropInputV2", convolution::sized_by_input::<0, 5>)
        .sensitive(&Sensitive { ranks: &[5], cpu: CpuKernel::Undilated, ..Sensitive::INPUT_GRADIENT })
        .category(OpCategory::Convolution),
    ops("Conv2DBackpropFilter", convolution::sized_by_input::<1, 4>)
        .sensitive(&Sensitive { cpu: CpuKernel::Undilated, ..Sensitive::FILTER_GRADIENT })
        .category(OpCategory::Convolution),
    ops("DepthwiseConv2dNativeBackpropFilter", convolution::sized_by_input::<1, 4>)
        .sensitive(&Sensitive::FILTER_GRADIENT)
        .category(OpCategory::Convolution),
    ops("Conv3DBackpropFilterV2", convolution::sized_by_input::<1, 5>)
        .sensitive(&Sensitive { ranks: &[5], cpu: CpuKernel::Undilated, ..Sensitive::FILTER_GRADIENT })
        .category(OpCategory::Convolution),
    ops("AvgPool MaxPool", convolution::pool::<4>)
        .sensitive(&Sensitive::IMAGE)
        .lifts(LiftRule::Images)
        .category(OpCategory::Convolution),
    ops("MaxPoolWithArgmax", convolution::pool::<4>).category(OpCategory::Convolution),
    ops("AvgPool3D", convolution::pool::<5>)
        .sensitive(&Sensitive::FREE_5D)
        .beyond_grappler()
        .lifts(LiftRule::Images)
        .category(OpCategory::Convolution),
    ops("MaxPool3D", convolution::pool::<5>)
        .sensitive(&Sensitive {
            deciding: RankSource::Input(0),
            needs: &[Precondition::UpstreamFix],
            ..Sensitive::FREE_5D
        })
        .lifts(LiftRule::Images)
        .category(OpCategory::Convolution),
    ops("MaxPoolV2", convolution::pool::<4>)
        .sensitive(&Sensitive { deciding: RankSource::Input(0), vectors: &[1, 2], ..Sensitive::IMAGE_4D })
        .lifts(LiftRule::Images)
        .category(OpCategory::Convolution),
    ops("AvgPoolGrad", convolution::sized_by_input::<0, 4>)
        .sensitive(&Sensitive { deciding: RankSource::Input(1), tensors: &[1], ..Sensitive::INPUT_GRADIENT })
        .category(OpCategory::Convolution),
    ops("MaxPoolGrad", convolution::like_input::<0, 4>)
        .sensitive(&Sensitive { tensors: &[0, 1, 2], ..Sensitive::IMAGE_4D })
        .category(OpCategory::Convolution),
    ops("MaxPoolGradGrad", convolution::like_input::<1, 4>)
        .sensitive(&Sensitive { tensors: &[0, 1, 2], ..Sensitive::IMAGE_4D })
        .category(OpCategory::Convolution),
    ops("MaxPoolGradV2", convolution::like_input::<0, 4>)
        .sensitive(&Sensitive { tensors: &[0, 1, 2], vectors: &[3, 4], ..Sensitive::IMAGE_4D })
        .category(OpCategory::Convolution),
    ops("MaxPoolGradGradV2", convolution::like_input::<1, 4>)
        .sensitive(&Sensitive { tensors: &[0, 1, 2], vectors: &[3, 4], ..Sensitive::IMAGE_4D })
        .category(OpCategory::Convolution),
    ops("MaxPool3DGrad", convolution::like_input::<0, 5>)
        .sensitive(&Sensitive { tensors: &[0, 1, 2], ..Sensitive::FREE_5D })
        .beyond_grappler()
        .category(OpCategory::Convolution),
    ops("Conv3DBackpropInput", convolution::like_input::<0, 5>).category(OpCategory::Convolution),
    ops("MaxPool3DGradGrad Conv3DBackpropFilter", convolution::like_input::<1, 5>).category(OpCategory::Convolution),
    ops("AvgPool3DGrad", convolution::sized_by_input::<0, 5>)
        .sensitive(&Sensitive { tensors: &[1], vectors: &[0], ..Sensitive::FREE_5D })
        .beyond_grappler()
        .category(OpCategory::Convolution),
    ops("CropAndResizeGradImage", convolution::sized_by_input::<3, 4>),
    ops("Dilation2DBackpropFilter", convolution::like_input::<1, 3>),
    ops("LRN", convolution::like_input::<0, 4>).lifts(LiftRule::Images).category(OpCategory::Convolution),
    ops("LRNGrad MaxPoolGradWithArgmax FractionalMaxPoolGrad Conv2DBackpropInputV2", convolution::like_input::<0, 4>)
        .category(OpCategory::Convolution),
    ops("BatchNormWithGlobalNormalization", convolution::like_input::<0, 4>),
    ops("ResizeBilinearGrad ResizeBicubicGrad ScaleAndTranslateGrad", convolution::like_input::<1, 4>)
        .category(OpCategory::Elementwise),
    ops("Conv2DBackpropFilterV2", convolution::like_input::<1, 4>).category(OpCategory::Convolution),
    ops("BiasAdd", convolution::bias_add)
        .sensitive(&Sensitive {
            has_4d_format_name: true,
            freedom: Freedom::Free,
            cpu: CpuKernel::AnyLayout,
            ..Sensitive::IMAGE
        })
        .lifts(LiftRule::BiasAdd)
        .neutral(Neutral::Argument { value: 0 })
        .category(OpCategory::Elementwise),
    ops("BiasAddGrad", convolution::bias_gradient)
        .sensitive(&Sensitive {
            deciding: RankSource::Input(0),
            output: false,
            has_4d_format_name: true,
            freedom: Freedom::Free,
            cpu: CpuKernel::AnyLayout,
            ..Sensitive::IMAGE
        })
        .category(OpCategory::Convolution),
    ops("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", convolution::batch_norm)
        .sensitive(&Sensitive { cpu: CpuKernel::AnyLayout, ..Sensitive::IMAGE })
        .category(OpCategory::Convolution),
    ops("_FusedBatchNormEx", convolution::batch_norm)
        .sensitive(&Sensitive { side_input: Some(5), ..Sensitive::IMAGE_4D })
        .category(OpCategory::Convolution),
    ops("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", convolution::batch_norm_gradient)
        .sensitive(&Sensitive {
            tensors: &[0, 1],
            needs: &[Precondition::Training],
            cpu: CpuKernel::AnyLayoutInTraining,
            ..Sensitive::IMAGE
        })
        .category(OpCategory::Convolution),
    // Quantized ops also give their range.
    ops("QuantizedConv2D", |site| elementwise::quantized(site, convolution::conv::<4>))
        .category(OpCategory::Convolution),
    ops("QuantizedMaxPool QuantizedAvgPool", |site| elementwise::quantized(site, convolution::pool::<4>))
        .category(OpCategory::Convolution),
    ops("QuantizedMatMul", |site| elementwise::quantized(site, math::matmul)).category(OpCategory::MatrixProduct),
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
    ops("FakeQuantWithMinMaxVarsPerChannelGradient", elementwise::fake_quant_per_channel_gradient),
    // Images and sound.
    ops("DepthToSpace", |site| image::move_depth(site, DepthMove::ToSpace))
        .sensitive(&Sensitive::DEPTH_MOVE)
        .lifts(LiftRule::Images)
        .category(OpCategory::Convolution),
    ops("SpaceToDepth", |site| image::move_depth(site, DepthMove::FromSpace))
        .sensitive(&Sensitive::DEPTH_MOVE)
        .lifts(LiftRule::Images)
        .category(OpCategory::Convolution),
    ops("SpaceToBatch", image::space_to_batch),
    ops("BatchToSpace", image::batch_to_space),
    ops("SpaceToBatchND", image::space_to_batch).agnostic(Agnostic::Blocks).beyond_grappler(),
    ops("BatchToSpaceND", image::batch_to_space).agnostic(Agnostic::Blocks).beyond_grappler(),
    ops("ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea", image::resize)
        .lifts(LiftRule::Images)
        .category(OpCategory::Movement),
    ops("ResizeNearestNeighborGrad", image::resize).category(OpCategory::Elementwise),
    ops("ScaleAndTranslate ExtractGlimpse ExtractGlimpseV2", image::resize),
    ops("ImageProjectiveTransformV2 ImageProjectiveTransformV3", image::transform),
    ops("RandomCrop", |site| site.set(0, [UNKNOWN, UNKNOWN, UNKNOWN])).category(OpCategory::State),
    ops("EncodePng", |site| site.set(0, site.dims(0)?.split_last_chunk::<3>()?.0)),
    ops("CropAndResize", image::crop_and_resize),
    ops("ExtractImagePatches", convolution::patches).lifts(LiftRule::Images).category(OpCategory::Movement),
    ops("DecodeJpeg DecodePng DecodeBmp DecodeAndCropJpeg", image::decode),
    ops("DecodeGif", |site| site.set(0, [UNKNOWN, UNKNOWN, UNKNOWN, 3])),
    ops("ExtractJpegShape", |site| site.set(0, [3])),
    ops("SampleDistortedBoundingBox SampleDistortedBoundingBoxV2", |site| site.set_each(&[&[3], &[3], &[1, 1, 4]]))
        .category(OpCategory::State),
    ops("StatelessSampleDistortedBoundingBox", |site| site.set_each(&[&[3], &[3], &[1, 1, 4]])),
    ops("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionWithOverlaps", VECTORS),
    ops("NonMaxSuppressionV4", |site| site.set_each(&[&[image::boxes_kept(site)], &[]])),
    ops("NonMaxSuppressionV5", |site| site.set_each(&[&[image::boxes_kept(site)], &[image::boxes_kept(site)], &[]])),
    ops("CombinedNonMaxSuppression", image::combined_suppression),
    ops("DecodeWav", image::decode_wav),
    ops("AudioSpectrogram", image::spectrogram),
    ops("Mfcc", image::cepstrum),
    // Sequences.
    ops("CTCBeamSearchDecoder", sequences::beam_search),
    ops("GRUBlockCell LSTMBlockCell", sequences::block_cell),
    ops("LSTMBlockCellGrad", sequences::lstm_cell_gradient).category(OpCategory::Elementwise),
    ops("BlockLSTMGrad", sequences::block_lstm_gradient).category(OpCategory::Elementwise),
    ops("BlockLSTMGradV2", sequences::block_lstm_gradient),
    ops("CudnnRNN CudnnRNNV2 CudnnRNNV3", sequences::cudnn).category(OpCategory::State),
    ops("CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3", control::shaped_like_inputs)
        .category(OpCategory::State),
    ops(
        "AllCandidateSampler FixedUnigramCandidateSampler LearnedUnigramCandidateSampler LogUniformCandidateSampler \
         ThreadUnsafeUnigramCandidateSampler UniformCandidateSampler",
        sequences::candidates,
    )
    .category(OpCategory::State),
    ops("CTCLoss CTCLossV2", sequences::ctc_loss),
    ops("CTCGreedyDecoder", |site| site.set_each(&[&[UNKNOWN, 2], &[UNKNOWN], &[2], &[site.ranked::<3>(0)?[1], 1]])),
    ops("BlockLSTM BlockLSTMV2", sequences::block_lstm),
    // Records, strings and sparse tensors.
    ops("ParseExample", parsing::example),
    ops("ParseExampleV2", parsing::example_v2).lifts(LiftRule::ParseExample).category(OpCategory::Movement),
    ops("ParseSingleExample", parsing::single_example)
        .lifts(LiftRule::ParseSingleExample)
        .category(OpCategory::Movement),
    ops("DecodeCSV", |site| site.set_all(site.shape(0).clone()))
        .lifts(LiftRule::ELEMENTWISE)
        .category(OpCategory::Elementwise),
    ops("DecodeRaw", |site| site.set(0, [site.dims(0)?, &[UNKNOWN]].concat().as_slice()))
        .lifts(LiftRule::DecodeRaw)
        .category(OpCategory::Movement),
    ops("DecodePaddedRaw", |site| site.set(0, [site.dims(0)?, &[UNKNOWN]].concat().as_slice()))
        .lifts(LiftRule::ELEMENTWISE)
        .category(OpCategory::Elementwise),
    ops("StringSplit StringSplitV2 SparseCross SparseCrossV2 SparseCrossHashed", |site| {
        site.set_each(&[&[UNKNOWN, 2], &[UNKNOWN], &[2]])
    }),
    ops("SparseReshape", parsing::sparse_reshape),
    ops("SparseReorder", |site| site.set_each(&[&site.ranked::<2>(0)?, &site.ranked::<1>(1)?])),
    ops("SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul", |site| site.set(0, [site.ranked::<2>(0)?[0]])),
    ops("SparseFillEmptyRowsGrad", |site| site.set_each(&[&site.ranked::<1>(0)?, &[]]))
        .category(OpCategory::Elementwise),
    ops("SerializeSparse", |site| site.set(0, [3])),
    ops("SerializeManySparse", |site| site.set(0, [UNKNOWN, 3])),
    ops("SparseFillEmptyRows", parsing::fill_empty_rows),
    ops("SparseTensorDenseAdd", |site| site.copy_shape(3, 0)),
    ops("SparseTensorDenseMatMul", math::sparse_dense_matmul).category(OpCategory::MatrixProduct),
    ops("SparseAdd SparseSlice", parsing::sparse_of_same_rank),
    ops(
        "DeserializeManySparse DeserializeSparse SparseConcat DenseToDenseSetOperation DenseToSparseSetOperation \
         SparseToSparseSetOperation",
        |site| site.set_each(&[&[UNKNOWN, UNKNOWN], &[UNKNOWN], &[UNKNOWN]]),
    ),
    ops("TakeManySparseFromTensorsMap", |site| site.set_each(&[&[UNKNOWN, UNKNOWN], &[UNKNOWN], &[UNKNOWN]]))
        .category(OpCategory::State),
    ops("RaggedRange", VECTORS),
];
