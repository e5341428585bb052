# Make cannot depend on a variable, a folder's contents or a path with spaces. It can depend on
# $(BUILD)/inputs/NAME, which is written again whenever one of these has changed.

quote = '$(subst ','\'',$(1))'

stamp_differs = test "$$(cat $(BUILD)/inputs/$(1) 2>/dev/null)" = $(call quote,$(1)=$($(1))) || echo changed
files_newer = $(if $($(1)),find -L $(call quote,$($(1))) -newer $(BUILD)/inputs/$(1) 2>&1 | head -n 1)

# For a variable that holds options.
define watch_value
$$(if $$(shell $$(call stamp_differs,$(1))),$$(eval .PHONY: $(BUILD)/inputs/$(1)))
$(BUILD)/inputs/$(1):
	@mkdir -p $$(@D)
	@printf '%s\n' $$(call quote,$(1)=$$($(1))) > $$@
endef

# For a variable that names a file or a folder.
define watch
$(call watch_value,$(1))
$$(if $$(shell $$(call files_newer,$(1))),$$(eval .PHONY: $(BUILD)/inputs/$(1)))
endef
