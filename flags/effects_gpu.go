package flags

// translatorEffects serve cudafe++ and cicc.
var translatorEffects = effectTable{
	{0, `-o --gen_c_file_name --gen_device_file_name --gen_module_id_file --module_id_file_name --stub_file_name --include_file_name
		--orig_src_file_name --orig_src_path_name --frandom-seed --no-version-ident --device-c --partial-link --simt-only`},
	{0, `--c++* --gnu_version --clang --clang_version --m32 --m64 -m32 -m64 --unicode_source_kind --unsigned_chars --signed_chars --allow_managed
		--parse_templates -tused --extended-lambda --relaxed_constexpr --pending_instantiations --no-device-int128 --no-device-float128
		--no_host_device_initializer_list --no_host_device_move_forward --static-host-stub --host-stub-linkage-explicit --device-hidden-visibility`},
	{0, `-w --diag_suppress --diag_remark --diag_warn --diag_warning --diag_error --diag_once --promote_warnings --display_error_number
		--brief_diagnostics --context_limit --error_limit`},
	{0, `-arch -O* --Ofast-compile -ftz -prec_div -prec_sqrt -fmad -fast-math --gen_div_approx_ftz -maxreg -kernel-params-are-restrict
		-extra-device-vectorization -jump-table-density -split-compile -split-compile-extended -jobserver`},
	{0, `--device-syntax-only`},
	{Lines | Folder | LineTables, `-generate-line-info`},
	{Lines | Folder, `-g --debug_mode -lto -olto --emit-optix-ir`},
}

// packers are in the names of the programs that turn compiled code into other files.
var packers = []string{"ptxas", "nvlink", "fatbinary", "lld", "offload-", "linker-wrapper", "llvm-mc", "objcopy"}

// packerEffects serve all of those. They see no source, so only the working directory is in question.
var packerEffects = effectTable{
	{0, `-o -v -w -m* -O* -L* -l* --verbose --output-file -arch --arch --gpu-name -c --compile-only -ewp --Ofast-compile --opt-level -maxrregcount
		--maxrregcount -split-compile -jobserver --warn* -warn* --disable-warnings -Werror --device-stack-protector -dlcm -dscm --def-load-cache --fmad
		--dont-merge-basicblocks --return-at-end --register-usage-level --allow-expensive-optimizations --suppress-stack-size-warning`},
	{0, `--host-ccbin --register-link-binaries -cpu-arch -report-arch -nvvmpath --shared -shared`},
	{0, `-32 -64 --64 --cuda --create --embedded-fatbin --image* --ident --cmdline --cicc-cmdline --device-c -link -compress* --compress*
		-no-asm -ftz -prec_div -prec_sqrt -fmad`},
	{0, `-flavor --no-undefined --whole-archive --no-whole-archive -plugin-opt --lto-* -type -targets -input* -output* -bundle-align -unbundle
		-allow-missing-bundles -triple --filetype --extract-dwo --strip-dwo --should-extract --host-triple --emit-fatbin-only --linker-path
		--cuda-path --device-compiler`},
	{Lines | Folder | LineTables, `-lineinfo --generate-line-info`},
	{Lines | Folder, `-g --device-debug --debug -lto -dlto`},
}
