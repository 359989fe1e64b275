//! The kernel classifier. The sample is model-labelled, from the libraries' sources.

use roctape_analyzer::classify::Classifier;

/// Origin, operation and name, with `-` for unknown.
const SAMPLE: &str = "\
runtime copy __amd_rocclr_copyBufferRectAligned
runtime copy __amd_rocclr_fillBufferAligned
runtime - __amd_rocclr_streamOpsWait
rccl communication ncclDevKernel_Generic_4(ncclDevKernelArgsStorage<4096ul>)
rccl communication void rccl_main_kernel<false>(ncclDevComm*, unsigned long, ncclWork*)
rccl communication mscclKernel_Sum_half_LL_false(ncclDevComm*, mscclAlgo*, mscclWork*)
vllm communication void vllm::cross_device_reduce_1stage<__half, 8>(vllm::RankData*)
vllm communication void quickreduce::allreduce_prototype_twoshot<quickreduce::Two<__half>, __half>(__half const*)
aiter communication void aiter::reduce_scatter_cross_device_store<std::bfloat16_t, 2>(aiter::RankData*)
aiter communication void aiter::allgather_vec<float, 4>(aiter::RankData*)
aiter communication _ZN5aiter26cross_device_reduce_2stageIDF16bLi8EEEvPNS_8Rank
- - void block_all_reduce_sum<256>(float*)
- - void pack<float>(ncclComm*, float*)
triton elementwise triton_poi_fused_all_reduce_addmm_3
triton normalisation triton_per_fused_add_native_layer_norm_1
triton reduction triton_red_fused_sum_0
triton gemm triton_tem_fused_addmm_2
triton attention attn_fwd
tensile gemm Cijk_Alik_Bljk_HHS_BH_MT64x64x16_MI16x16x1
tensile gemm Custom_Cijk_Alik_Bljk_F8NHS_BH_MT256x256x64
tensile gemm Cijk_SS_PostGSU4
rocblas gemm void rocblas_gemvn_kernel<64, 16, int, float>(int, int)
ck attention void ck_tile::kentry<256, 2, ck_tile::FmhaFwdKernel<ck_tile::BlockGemm<int> > >(int)
ck normalisation _ZN7ck_tile6kentryILi1ENS_12Rmsnorm2dFwdINS_27Rmsnorm2dFwdPipe
ck gemm void ck::kernel_gemm_xdl_cshuffle_v3<ck::GridwiseGemm<float> >(int)
ck convolution void ck::tensor_operation::device::kernel_grouped_conv_fwd_xdl_cshuffle<ck::GridwiseGemm<float> >(int)
aiter attention aiter::fmha_fwd_hd128_bf16_causal_rtna
aiter normalisation void aiter::local_device_load_rmsnorm<std::bfloat16_t, 512, 2>(aiter::RankSignals)
vllm normalisation std::enable_if<((8)>(0))&&Convert<c10::Half>::exists, void>::type vllm::fused_add_rms_norm_kernel<c10::Half, 8>(c10::Half*)
vllm indexing void vllm::reshape_and_cache_flash_kernel<__half>(__half const*)
pytorch elementwise void at::native::vectorized_elementwise_kernel<4, at::native::batch_norm_calc<float> >(int)
pytorch indexing void at::native::index_elementwise_kernel<128, 4, at::native::gpu_index_kernel<int> >(long)
pytorch reduction void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float> >(int)
pytorch layout void at::native::(anonymous namespace)::CatArrayBatchedCopy<float, 4>(float*)
pytorch softmax void (anonymous namespace)::softmax_warp_forward<float, 7>(float*)
ggml gemm void mul_mat_vec_q<(ggml_type)2, 1>(void const*)
ggml attention void flash_attn_tile<256, 256>(char const*)
ggml elementwise void rope_norm<true, float>(float const*)
ggml quantisation quantize_q8_1(float const*, void*)
miopen convolution igemm_fwd_gtcx2_nhwc_bf16_bx0_ex1_bt32x256x32
rocprim scan void rocprim::detail::single_scan_kernel<false, int>(int*)
- gemm my_sgemm(float*, float*)
- - void gemm::prepare<float>(at::Tensor*)
- - convert_pixels(unsigned char*)
- - _Z99cut_short";

#[test]
fn known_kernels_get_their_labels_and_lookalikes_none() {
    for line in SAMPLE.lines() {
        let name = line.splitn(3, ' ').last().unwrap();
        let class = Classifier::default().classify(name);
        let [origin, operation] =
            [&class.origin, &class.operation].map(|part| part.as_deref().unwrap_or("-"));
        assert_eq!(format!("{origin} {operation} {name}"), line);
    }
}

#[test]
fn variants_share_a_family() {
    for (name, family) in [
        ("Cijk_Alik_Bljk_HHS_BH_MT64x64x16_MI16x16x1", "Cijk_Alik_Bljk"),
        ("triton_poi_fused_add_12", "triton_poi_fused_add"),
        ("void rms_norm_f32<1024>(float*)", "rms_norm"),
        (
            "void ck_tile::kentry<256, 2, ck_tile::FmhaFwdKernel<ck_tile::Tile<int> > >(int)",
            "ck_tile::FmhaFwdKernel",
        ),
        ("void at::native::unrolled_elementwise_kernel<int>(int)", "at::native::elementwise_kernel"),
        ("igemm_wrw_gtcx2_nhwc_bf16_gkgs", "igemm_wrw"),
        ("lib_v2::fused_conv2d(float*)", "lib_v2::fused_conv2d"),
        ("_1", "_1"),
    ] {
        assert_eq!(Classifier::default().family(name), family);
    }
}

const OWN_RULES: &str = "\
# Größe
[[rule]]
base = '^(halo)_'
origin = 'solver'
operation = 'communication'
family = '${1} exchange'

[[rule]]
name = '_MT16x'
operation = 'skinny gemm'
";

fn from_bytes(bytes: &[u8]) -> Result<Classifier, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Classifier::from_file(file.path())
}

#[test]
fn own_rules_come_first_however_the_file_was_saved() {
    let windows = format!("\u{feff}{}", OWN_RULES.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = OWN_RULES.chars().map(|c| c as u8).collect();
    for bytes in [OWN_RULES.into(), windows.into_bytes(), utf16, latin1] {
        let classifier = from_bytes(&bytes).unwrap();
        assert!(classifier.classify("void halo_pack<3>(double*)").is_communication());
        assert_eq!(classifier.family("void halo_pack<3>(double*)"), "halo exchange");
        let gemm = classifier.classify("Cijk_Ailk_Bljk_SB_MT16x16x16");
        assert_eq!(
            [gemm.origin.as_deref(), gemm.operation.as_deref()],
            [Some("tensile"), Some("skinny gemm")]
        );
    }
}

#[test]
fn a_bad_file_of_rules_is_refused_with_the_cause() {
    for (text, cause) in [
        (
            "[[rule]]\nname = 'a'\norigin = 'x'\n[[rule]]\nname = '('\norigin = 'x'",
            "rule 2: regex parse error",
        ),
        ("[[rule]]\norigin = 'x'", "rule 1: it has no `name` or `base`"),
        ("[[rule]]\nname = 'a'", "rule 1: it gives no"),
        ("[[rule]]\nname = 'a'\norign = 'x'", "unknown field `orign`"),
        (&"#".repeat(2 << 20), "at most 1.00 MiB"),
    ] {
        let error = from_bytes(text.as_bytes()).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
